declare module "virtual:compiled-templates" {
  /** Each template by its text, from scripts/precompile-templates.js. */
  const compiled: Map<string, () => TemplateSpecification>;
  export default compiled;
}
