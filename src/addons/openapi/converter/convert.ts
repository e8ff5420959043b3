import { CliError } from "../../../util/errors.ts";
import { getObjectAt, isJsonObject, type JsonObject } from "../../../util/json.ts";
import type { OperationContext } from "./body.ts";
import { convertInputs } from "./inputs.ts";
import { toAdvertisedSchema, toValidationSchema } from "./json-schema.ts";
import type { Api, DeclaredOperation, Operation, Selection, Skipped } from "./model.ts";
import type { Description } from "./read.ts";
import {
  asArray,
  catchUnsupported,
  References,
  toPlainText,
  UnsupportedError,
} from "./references.ts";
import type { Schema } from "./schema.ts";
import { convertSchemes, convertSecurity, type Schemes } from "./security.ts";
import { getTags, selectOperations } from "./select.ts";
import { selectServerUrl, upgradeTokenUrl } from "./servers.ts";
import { assignToolNames } from "./tool-names.ts";

const METHODS = ["get", "head", "options", "post", "put", "patch", "delete", "trace", "query"];
const UNSUPPORTED_METHODS = /^(TRACE|TRACK|CONNECT)$|[^\w!#$%&'*+.^`|~-]/i;
/** Above this count, one tool per operation uses too much of the model's context. */
export const MAX_TOOLS = 40;

export interface Conversion {
  api: Api;
  mode: "tools" | "catalog";
  skipped: Skipped[];
  /** The description of each security scheme, by environment variable. */
  credentialDescriptions: Map<string, string>;
  /** An error for each exclusion that matches nothing. */
  unmatchedExclusions: CliError[];
}

/** An operation whose schema is not serialized yet. */
type DraftOperation = Omit<Operation, "schema"> & { schema: Schema };

export function convertDescription(
  description: Description,
  selection: Selection,
  naming: { maxLength: number; reservedNames: string[] },
): Conversion {
  const references = new References(description.root);
  const skipped: Skipped[] = [];
  const declared = listDeclaredOperations(references, skipped);
  skipped.push(...description.duplicateKeys);
  // Names are assigned before filtering, so that changing the selection renames nothing.
  const names = assignToolNames(declared, naming.maxLength, naming.reservedNames);
  const { selected, unmatchedExclusions } = selectOperations(
    declared.map((item, index) => ({ ...item, name: names[index] ?? "" })),
    selection,
  );

  const operations: DraftOperation[] = [];
  const credentialDescriptions = new Map<string, string>();
  const schemes = catchUnsupported(
    () => convertSchemes(references, credentialDescriptions),
    (reason) => skipped.push({ operation: "securitySchemes", reason }),
  );
  for (const item of selected) {
    const label = `${item.method} ${item.path}`;
    const omissions: Skipped[] = [];
    const reportOmission = (reason: string): unknown =>
      omissions.push({ operation: `part of ${label}`, reason });
    const context = { ...item, references, reportOmission };
    const operation = catchUnsupported(
      () => convertOperation(context, schemes ?? new Map(), description.url),
      (reason) => skipped.push({ operation: label, reason }),
    );
    if (!operation) continue;
    operations.push(operation);
    skipped.push(...omissions);
  }
  // A description with only webhooks is valid, and may gain operations later.
  if (operations.length === 0 && (declared.length > 0 || skipped.length === 0)) {
    const reasons = skipped.map(({ operation, reason }) => `\n  ${operation}: ${reason}`);
    throw new CliError(
      "bad-description",
      `The selection contains no operation that can be served.${reasons.slice(0, 10).join("")}`,
      "Select other operations, or check that the description has paths.",
    );
  }
  const autoMode = operations.length > MAX_TOOLS ? "catalog" : "tools";
  const mode = selection.mode === "auto" ? autoMode : selection.mode;
  const serialized = operations.map(({ schema, ...operation }) => ({
    ...operation,
    schema: toValidationSchema(schema),
    advertised: mode === "tools" ? toAdvertisedSchema(schema) : undefined,
  }));
  const api = { operations: serialized };
  return { api, mode, skipped, credentialDescriptions, unmatchedExclusions };
}

/** Returns each tag with its operation count, in descending order. */
export function countTags({ root }: Description): [tag: string, count: number][] {
  const tags = listDeclaredOperations(new References(root), []).flatMap(getTags);
  const groups = [...Map.groupBy(tags, (tag) => tag)].sort((a, b) => b[1].length - a[1].length);
  return groups.map(([tag, { length }]) => [tag, length]);
}

/** Adds webhooks and unresolvable operations to `skipped`. */
function listDeclaredOperations(references: References, skipped: Skipped[]): DeclaredOperation[] {
  for (const operation of Object.keys(getObjectAt(references.root, ["webhooks"])))
    skipped.push({ operation, reason: "it is a webhook, which the API sends" });
  return Object.entries(getObjectAt(references.root, ["paths"])).flatMap(([path, pathValue]) => {
    if (path.startsWith("x-")) return [];
    const skip = (reason: string): unknown => skipped.push({ operation: path, reason });
    const pathItem = { ...references.tryFollow(pathValue, skip), ...getObjectAt(pathValue, []) };
    const standard = Object.entries(pathItem)
      .filter(([method]) => METHODS.includes(method.toLowerCase()))
      .map(([method, value]): [string, unknown] => [method.toUpperCase(), value]);
    const additional = Object.entries(getObjectAt(pathItem, ["additionalOperations"]));
    return [...standard, ...additional].flatMap(([method, value]) => {
      const operation = isJsonObject(value) && references.tryFollow(value, skip);
      return operation ? [{ method, path, pathItem, operation }] : [];
    });
  });
}

function convertOperation(
  context: Omit<OperationContext, "parameters"> & { name: string },
  schemes: Schemes,
  sourceUrl: string | undefined,
): DraftOperation {
  const { references, name, method, pathItem, operation } = context;
  if (UNSUPPORTED_METHODS.test(method)) throw new UnsupportedError(`fetch cannot send ${method}`);
  const security = convertSecurity(operation.security ?? references.root.security, schemes);
  if (!security)
    throw new UnsupportedError(
      "it requires an authentication scheme other than bearer, basic, API key and client credentials",
    );
  const sources = [...asArray(pathItem.parameters), ...asArray(operation.parameters)];
  const parameters = sources.map((item) => references.follow(item));
  // A fragment only distinguishes two operations on the same path.
  const template = context.path.replace(/#.*/s, "").replace(/^\/?/, "/");
  // Express's ":id" is a variable only if a path parameter declares it.
  const path = template.replace(/(?<=\/):(\w+)/g, (match, id) =>
    parameters.some((item) => item.in === "path" && item.name === id) ? `{${id}}` : match,
  );
  const details = toPlainText(operation.description, 600);
  const summary = toPlainText(operation.summary, 200) ?? toPlainText(details, 200);
  const servers = [operation, pathItem, references.root]
    .map((parent) => asArray(parent.servers).filter(isJsonObject))
    .find((list) => list.length > 0);
  const server = selectServerUrl(servers ?? [], sourceUrl);
  const id = operation.operationId || name;
  return {
    name,
    id: id === name ? undefined : String(id),
    method,
    path,
    summary: `${operation.deprecated === true ? "Deprecated. " : ""}${summary ?? `${method} ${path}`}`,
    description: details === summary ? undefined : details,
    tags: getTags(context),
    server,
    accept: getAcceptHeader(references, operation),
    security: security.map((set) => set.map((credential) => upgradeTokenUrl(credential, server))),
    ...convertInputs({ ...context, path, parameters }, security.flat()),
  };
}

function getAcceptHeader(references: References, operation: JsonObject): string | undefined {
  // A broken reference in a response does not affect the request.
  const types = Object.entries(getObjectAt(operation, ["responses"]))
    .filter(([status]) => status.startsWith("2"))
    .flatMap(([, value]) => Object.keys(getObjectAt(references.tryFollow(value), ["content"])));
  const accept =
    types.find((type) => type === "application/json") ??
    types.find((type) => /json/.test(type)) ??
    [...new Set(types)].join(", ");
  return /^[ -~]+$/.test(accept) ? accept : undefined;
}
