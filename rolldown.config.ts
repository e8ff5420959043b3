import { defineConfig } from "rolldown";
import license from "rollup-plugin-license";
import { precompileTemplates } from "./scripts/precompile-templates.js";

const PARSER = "@babel/parser";

const cli = defineConfig({
  // The parser is an entry of its own, so that Node reads it only when its `require()` runs.
  input: { cli: "src/cli/main.ts", parser: PARSER },
  external: (id, importer) => id === PARSER && importer !== undefined,
  platform: "node",
  // jsonc-parser's "main" is a UMD build, which no bundler can follow.
  resolve: { mainFields: ["module", "main"] },
  // It reports an import cycle inside the SDK.
  checks: { ineffectiveChunkOptimization: false },
  plugins: [
    precompileTemplates,
    license({ thirdParty: { output: "dist/THIRD-PARTY-NOTICES.txt" } }),
  ],
  output: {
    dir: "dist",
    cleanDir: true,
    // Node starts CommonJS faster than ES modules.
    format: "cjs",
    entryFileNames: "[name].cjs",
    chunkFileNames: "[name].cjs",
    dynamicImportInCjs: false,
    paths: { [PARSER]: "./parser.cjs" },
    // The modules of every run go into one file, as each further file costs Node about 0.4 ms.
    codeSplitting: {
      groups: [{ name: "start", tags: ["$initial"], test: (id) => !id.includes("@babel") }],
    },
    minify: true,
    comments: false,
    // With one non-ASCII character, Node stores and scans the whole file at two bytes each.
    charset: "ascii",
  },
});

/** A banner, so that it runs before any bundled library. */
const NODE_CHECK = `if (parseInt(process.versions.node) < 26) {
  console.error("The launcher requires Node 26, and this is " + process.versions.node + ". Install it, then run in the project: npm run mcp -- doctor --fix");
  process.exit(1);
}`;

/** One file each, as the CLI copies them into a project's .dev/. */
const forProjects = ["launcher", "runner"].map((name) =>
  defineConfig({
    input: `src/dev/${name}.ts`,
    platform: "node",
    plugins: [license({ thirdParty: { output: `dist/dev/${name}-NOTICES.txt` } })],
    output: {
      file: `dist/dev/${name}.mjs`,
      banner: name === "launcher" ? NODE_CHECK : "",
      codeSplitting: false,
      minify: true,
      comments: false,
    },
  }),
);

export default [cli, ...forProjects];
