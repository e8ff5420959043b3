// A plugin for rolldown and vitest. Loading Handlebars' compiler and running it would take a third
// of the time of `create` and `add`, so the CLI ships each template compiled, with only the runtime.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import Handlebars from "handlebars";

const MODULE = "virtual:compiled-templates";
const directory = join(import.meta.dirname, "../templates");

/** The text of every Handlebars template, today's and each past release's. */
function templateTexts() {
  const read = (path) => readFileSync(join(directory, path), "utf8");
  const paths = readdirSync(directory, { recursive: true });
  const today = paths.filter((path) => path.endsWith(".hbs")).map(read);
  const past = paths
    .filter((path) => /^releases.[\d.]+\.json$/.test(path))
    .flatMap((path) => Object.entries(JSON.parse(read(path)).templates))
    .flatMap(([path, text]) => (path.endsWith(".hbs") ? [text] : []));
  return [...new Set([...today, ...past])];
}

export const precompileTemplates = {
  name: "precompile-templates",
  resolveId: (id) => (id === MODULE ? `\0${MODULE}` : null),
  load(id) {
    if (id !== `\0${MODULE}`) return null;
    const entries = templateTexts().map((text) => {
      const code = Handlebars.precompile(text, { noEscape: true, strict: true });
      return `[${JSON.stringify(text)}, () => (${code})]`;
    });
    return `export default new Map([${entries.join(",\n")}]);`;
  },
};
