#!/usr/bin/env node
// CommonJS, by the package.json beside it: starting Node's ES module loader takes a tenth of a command.
if (Number.parseInt(process.versions.node, 10) < 26) {
  console.error(`create-mcp-server needs Node 26 or later, and this is ${process.version}.`);
  console.error("Install Node 26 from https://nodejs.org and run the command again.");
  process.exit(1);
}

require("node:module").enableCompileCache();
require("../dist/cli.cjs").main(process.argv.slice(2));
