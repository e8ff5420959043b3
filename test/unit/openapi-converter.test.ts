import { mkdtempDisposableSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { readDescription } from "../../src/addons/openapi/converter/read.ts";
import { convertDocument, convertOperation, createRequestBody } from "../support/convert.ts";

const text = { type: "string" };
const createQueryParameter = (name, schema = text) => ({ name, in: "query", schema });

describe("schemas", () => {
  test("a 64-bit integer is advertised as an integer, and accepts a string of digits", async () => {
    const { schema, advertised } = await convertOperation(
      createRequestBody({
        properties: { id: { type: "integer", format: "int64", nullable: true } },
      }),
    );
    expect(schema.properties.body.properties.id).toEqual({
      type: ["integer", "string", "null"],
      format: "int64",
      pattern: "^-?\\d+$",
    });
    expect(advertised.properties.body.properties.id).toEqual({ type: "integer", nullable: true });
  });

  test("no other schema has a pattern, because the 0.1.0 runtime treats it as int64", async () => {
    const operation = await convertOperation(createRequestBody({ ...text, pattern: "^\\d+$" }));
    expect(operation.schema.properties.body).toEqual(text);
  });

  test("a file field is detected by its schema, not by its description", async () => {
    const file = { ...text, format: "binary" };
    const properties = {
      note: { ...text, description: "File content: text, or a base64 data: URL." },
      photo: { description: "A photo", allOf: [file] },
      scans: { type: "array", items: file },
    };
    const { body } = await convertOperation(
      createRequestBody({ properties }, "multipart/form-data"),
    );
    expect(body.files).toEqual(["photo", "scans"]);
  });

  test("a cycle ends in an open object", async () => {
    const node = { $ref: "#/components/schemas/Node" };
    const { operations } = await convertDocument({
      components: { schemas: { Node: { properties: { next: node } } } },
      paths: { "/a": { post: createRequestBody(node) } },
    });
    expect(operations[0].schema.properties.body.properties.next).toEqual({ type: "object" });
  });
});

test("an argument's name is valid and unique", async () => {
  const parameters = ["id", "page[size]", "constructor", "id<", "id>"].map((name) =>
    createQueryParameter(name),
  );
  const { schema } = await convertOperation({ parameters }, "get", "/a/{id}");
  expect(Object.keys(schema.properties)).toEqual([
    "id",
    "id_query",
    "page_size",
    "constructor_query",
    "id_query2",
    "id_query3",
  ]);
});

test.each([
  [40, "tools"],
  [41, "catalog"],
])("%i operations are served as %s", async (length, mode) => {
  const paths = Object.fromEntries(Array.from({ length }, (_, n) => [`/a${n}`, { get: {} }]));
  expect((await convertDocument({ paths })).mode).toBe(mode);
});

test("unsupported operations are reported, and the others are converted", async () => {
  const { operations, skipped } = await convertDocument({
    paths: { "/a": { get: {}, trace: {}, post: createRequestBody({ $ref: "#/gone" }) } },
  });
  expect(operations.map(({ name }) => name)).toEqual(["get_a"]);
  expect(skipped.map(({ operation }) => operation)).toEqual(["TRACE /a", "POST /a"]);
});

test.each([
  ["http://127.0.0.1:3000", "http://127.0.0.1:3000/v1"],
  ["http://git.test", "https://git.test/v1"],
])("a description from %s that offers both schemes is served from %s", async (origin, server) => {
  const swagger = {
    swagger: "2.0",
    schemes: ["https", "http"],
    basePath: "/v1",
    paths: { "/a": { get: {} } },
  };
  expect((await convertDocument(swagger, {}, `${origin}/swagger.json`)).operations[0].server).toBe(
    server,
  );
});

describe("nullable alternatives", () => {
  const filter = { $ref: "#/components/schemas/Filter" };
  const convertField = async (field, filterProperties = { key: text }) => {
    const { operations } = await convertDocument({
      components: { schemas: { Filter: { type: "object", properties: filterProperties } } },
      paths: { "/a": { post: createRequestBody({ properties: { field } }) } },
    });
    return [operations[0].schema, operations[0].advertised].map(
      ({ properties }) => properties.body.properties.field,
    );
  };

  test.each([
    { anyOf: [filter, { nullable: true }] },
    { oneOf: [{ nullable: true, description: "None" }, filter] },
    { anyOf: [filter, { type: "string", nullable: true, enum: [null] }] },
    { allOf: [filter, { nullable: true }] },
  ])("%j is the referenced schema or null", async (field) => {
    expect(await convertField(field)).toMatchObject([
      { type: ["object", "null"], properties: { key: text } },
      { type: "object", nullable: true, properties: { key: text } },
    ]);
  });

  test("several alternatives are all kept", async () => {
    const [schema] = await convertField({ anyOf: [filter, text, { nullable: true }] });
    expect(schema.anyOf.map(({ type }) => type)).toEqual(["object", "string", "null"]);
  });

  test("a recursive reference keeps its type and accepts null", async () => {
    const [schema] = await convertField(filter, { not: { anyOf: [filter, { nullable: true }] } });
    expect(schema.properties.not).toEqual({ type: ["object", "null"] });
  });
});

test("an enum or a default that parsing has rounded is omitted", async () => {
  const schema = { type: "integer", enum: [1, 2 ** 60], default: 2 ** 60 };
  const operation = await convertOperation({ parameters: [createQueryParameter("id", schema)] });
  expect(operation.schema.properties.id).toEqual({ type: "integer" });
});

describe("Swagger 2.0 form fields", () => {
  const FORM = "application/x-www-form-urlencoded";
  const createFormField = (name) => ({ name, in: "formData", type: "string" });

  test.each([FORM, `${FORM}; charset=utf-8`])("are merged, and sent as %s", async (mediaType) => {
    const references = ["#/parameters/shared", "#/paths/~1b/post/parameters/0"];
    const { operations } = await convertDocument({
      swagger: "2.0",
      consumes: ["multipart/form-data"],
      parameters: { shared: createFormField("shared") },
      paths: {
        "/a": {
          parameters: [createFormField("inherited")],
          post: {
            consumes: [mediaType],
            parameters: [createFormField("inline"), ...references.map(($ref) => ({ $ref }))],
          },
        },
        "/b": { post: { parameters: [createFormField("bundled")] } },
      },
    });
    expect(operations.map(({ body }) => body.format)).toEqual(["form", "multipart"]);
    expect(Object.keys(operations[0].schema.properties.body.properties)).toEqual([
      "inherited",
      "inline",
      "shared",
      "bundled",
    ]);
  });

  test("an invalid parameter skips only its own operation", async () => {
    const { operations, skipped } = await convertDocument({
      swagger: "2.0",
      paths: {
        "/a": {
          get: {},
          put: { parameters: [{ name: "id", type: "string" }] },
          post: { parameters: [{ name: "b", in: "body", schema: { $ref: "#/paths/x/schema" } }] },
        },
      },
    });
    expect([operations.length, skipped.length]).toEqual([1, 2]);
  });
});

describe("references", () => {
  const pet = { properties: { name: text } };
  const convertBody = async (mediaType, components) => {
    const post = { requestBody: { content: { "application/json": mediaType } } };
    const description = { openapi: "3.2.0", components, paths: { "/a": { post } } };
    return (await convertDocument(description)).operations[0].schema.properties.body;
  };

  test("to a media type resolve in a body and in a parameter", async () => {
    const components = { mediaTypes: { Pet: { schema: pet } } };
    const mediaType = { $ref: "#/components/mediaTypes/Pet" };
    expect(await convertBody(mediaType, components)).toMatchObject(pet);
    const parameters = [{ name: "pet", in: "query", content: { "application/json": mediaType } }];
    const { operations } = await convertDocument({
      components,
      paths: { "/a": { get: { parameters } } },
    });
    expect(operations[0].schema.properties.pet).toMatchObject(pet);
  });

  test("to an $anchor resolve within the enclosing $id", async () => {
    const schemas = {
      Scoped: {
        $id: "https://example.test/scoped",
        $defs: { count: { $anchor: "pet", type: "integer" } },
        properties: { byAnchor: { $ref: "#pet" }, byPointer: { $ref: "#/$defs/count" } },
      },
      Pet: { $anchor: "pet", ...pet },
    };
    const properties = { pet: { $ref: "#pet" }, scoped: { $ref: "#/components/schemas/Scoped" } };
    expect((await convertBody({ schema: { properties } }, { schemas })).properties).toMatchObject({
      pet,
      scoped: { properties: { byAnchor: { type: "integer" }, byPointer: { type: "integer" } } },
    });
  });

  test("keep their sibling keywords", async () => {
    const schema = {
      $ref: "#/components/schemas/Pet",
      required: ["name"],
      properties: { a: text },
    };
    expect(await convertBody({ schema }, { schemas: { Pet: pet } })).toMatchObject({
      required: ["name"],
      properties: { name: text, a: text },
    });
  });

  test("to 300 files are bundled, including a component whose name starts with example", async () => {
    using directory = mkdtempDisposableSync(join(tmpdir(), "description-"));
    const writeJson = (name, value) =>
      writeFileSync(join(directory.path, name), JSON.stringify(value));
    const paths = {
      "/a": { post: { requestBody: { $ref: "#/components/requestBodies/example" } } },
    };
    for (let index = 0; index < 300; index++) {
      writeJson(`${index}.json`, { get: {} });
      paths[`/${index}`] = { $ref: `${index}.json` };
    }
    writeJson("body.json", createRequestBody(pet).requestBody);
    const components = { requestBodies: { example: { $ref: "body.json" } } };
    writeJson("api.json", { openapi: "3.1.0", components, paths });
    const { root } = await readDescription({ cwd: directory.path }, "api.json");
    const { operations } = await convertDocument(root);
    expect(operations).toHaveLength(301);
    expect(operations[0].schema.properties.body).toMatchObject(pet);
  });
});

test.each([{ in: "qurey" }, { style: "deepobject" }, { in: "header", name: "a b" }])(
  "an optional parameter with %j is reported, and its write operation is skipped",
  async (invalidFields) => {
    const parameters = [{ ...createQueryParameter("status"), ...invalidFields }];
    const { operations, skipped } = await convertDocument({
      paths: { "/a": { parameters, get: {}, delete: {} } },
    });
    expect(operations.map(({ method }) => method)).toEqual(["GET"]);
    const reason = expect.stringContaining(Object.values(invalidFields).at(-1));
    expect(skipped).toEqual([
      { operation: "part of GET /a", reason },
      { operation: "DELETE /a", reason },
    ]);
  },
);
