import { kebabCase, pascalCase } from "change-case";

export const capabilities = ["tools", "resources", "prompts"] as const;
export type Capability = (typeof capabilities)[number];
export const primitiveKinds = ["tool", "resource", "prompt"] as const;
export type PrimitiveKind = (typeof primitiveKinds)[number];

/** One tool, resource or prompt: a file that exports one function to register it. */
export interface Primitive {
  kind: PrimitiveKind;
  name: string;
  uri?: string;
}

/** The file's path relative to the source directory, without its extension. */
export function getModulePath({ kind, name }: Primitive): string {
  return `${kind}s/${kebabCase(name)}`;
}

export function getRegisterFunctionName({ kind, name }: Primitive): string {
  return `register${pascalCase(`${name} ${kind}`, { mergeAmbiguousCharacters: true })}`;
}
