import { convertDescription } from "../../src/addons/openapi/converter/convert.ts";
import { upgradeSwagger } from "../../src/addons/openapi/converter/swagger.ts";

const defaultSelection = { tags: [], operations: [], exclude: [], readOnly: false, mode: "auto" };

/** Converts an in-memory description. The operations are returned as operations.json stores them. */
export async function convertDocument(description, selection = {}, url = undefined) {
  const root = description.swagger ? await upgradeSwagger(description, url) : description;
  const { api, ...rest } = convertDescription(
    { root, url, duplicateKeys: [] },
    { ...defaultSelection, ...selection },
    { maxLength: 50, reservedNames: [] },
  );
  return { ...rest, ...JSON.parse(JSON.stringify(api)) };
}

export async function convertOperation(operation, method = "post", path = "/a") {
  return (await convertDocument({ paths: { [path]: { [method]: operation } } })).operations[0];
}

export const createRequestBody = (schema, type = "application/json") => ({
  requestBody: { content: { [type]: { schema } } },
});
