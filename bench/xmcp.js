import fs from "fs-extra";

/** xmcp's starter, moved to the version that we compare with, built for stdio and HTTP. */
export function buildXmcp({ run, createDirectory }) {
  const parent = createDirectory();
  const app = `${parent}/app`;
  run("npx -y create-xmcp-app@0.2.1 app -y --http --stdio", parent);
  run("npm install xmcp@1.1.3 zod@4 @xmcp-dev/compiler", app);
  fs.emptyDirSync(`${app}/src/resources`);
  run("npm run build", app);
  return app;
}
