import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import fs from "fs-extra";
import { createStartTimer, measureMedians, measureTime } from "../measure.js";

export const installGitHubDescription = ({ install }) =>
  join(
    install("@octokit/openapi@24.0.0", "none"),
    "../../@octokit/openapi/generated/api.github.com.json",
  );

export default async function openapi(bench, report) {
  const { run, createDirectory, install, project, cli } = bench;
  const generator = install("openapi-mcp-generator@4.0.1", "openapi-mcp-generator");
  const source = installGitHubDescription(bench);
  const ourArgv = [cli, "app", "--openapi", source, "--no-install", "--no-git"];
  const peerArgv = [generator, "--input", source, "--output", "app"];
  const against = "openapi-mcp-generator";

  const [ours, theirs] = await measureMedians(
    7,
    [ourArgv, peerArgv].map((argv) => () => measureTime(() => run(argv, createDirectory()))),
  );
  report({ job: "Generate from GitHub's API", ours, against, theirs });

  const cwd = createDirectory();
  fs.writeFileSync(
    `${cwd}/peak.cjs`,
    'process.on("exit", () => console.log("peak", process.resourceUsage().maxRSS))',
  );
  const kibibytes = /peak (\d+)/.exec(
    run(ourArgv, cwd, { NODE_OPTIONS: `--require ${cwd}/peak.cjs` }),
  )[1];
  report({
    job: "Generate from GitHub's API",
    ours: (kibibytes * 1024) / 1e6,
    theirs: 300,
    unit: "MB",
  });

  const buildTime = (parent) => {
    run("npm install", `${parent}/app`);
    // The peer's build fails, and is timed until it does.
    return measureTime(() =>
      run(
        ["sh", "-c", parent === cwd ? "npm run build" : "npm run build || true"],
        `${parent}/app`,
      ),
    );
  };
  const peerDirectory = createDirectory();
  run(peerArgv, peerDirectory);
  report({
    job: "The same, plus the build",
    ours: ours + buildTime(cwd),
    against,
    theirs: theirs + buildTime(peerDirectory),
    atMost: 0.2,
  });

  const [withApi, plain] = await measureMedians(
    41,
    [`${cwd}/app`, project()].map((path) => createStartTimer(`${path}/dist/index.js`)),
  );
  report({
    job: "Start with GitHub's API",
    ours: withApi,
    against: "our plain server",
    theirs: plain,
    atMost: 1.25,
  });

  await createResponseTimer(`${cwd}/app`, report);
}

/** Times whole calls, with the download over loopback, of an API that answers with 3 MB. */
async function createResponseTimer(project, report) {
  const issue = (number) =>
    `{"id":${2n ** 60n + BigInt(number)},"score":1.0,${JSON.stringify({
      number,
      title: `Issue ${number}`,
      body: 'A line of "text".\n'.repeat(20),
      user: { id: 4, login: "ada", url: "https://api.example.com/users/ada", admin: false },
      labels: [1, 2].map((id) => ({ id, name: `label ${id}`, color: "ff0000" })),
      created_at: "2026-01-01T00:00:00Z",
    }).slice(1)}`;
  const answer = Buffer.from(`[${Array.from({ length: 4500 }, (_, number) => issue(number))}]`);
  const api = createServer((_, response) =>
    response.writeHead(200, { "content-type": "application/json" }).end(answer),
  );
  await once(api.listen(0, "127.0.0.1"), "listening");

  const env = {
    APP_API_BASE_URL: `http://127.0.0.1:${api.address().port}`,
    APP_API_TOKEN: "token-0123456789",
  };
  const client = new Client({ name: "bench", version: "1" });
  await client.connect(
    new StdioClientTransport({
      command: process.execPath,
      args: [`${project}/dist/index.js`],
      env,
    }),
  );
  const call = (shape) => async () => {
    const start = performance.now();
    const { isError, content } = await client.callTool({
      name: "read_operation",
      arguments: { operation: "issues_list", ...shape },
    });
    if (isError) throw new Error(content[0].text);
    return performance.now() - start;
  };
  const [cut, narrowed] = await measureMedians(21, [
    call({}),
    call({ _fields: ["id", "title", "user.login", "labels.name"] }),
  ]);
  report({ job: "Cut a 3 MB answer", ours: cut, theirs: 100 });
  report({ job: "The same, with _fields", ours: narrowed, theirs: 100 });
  await client.close();
  api.close().closeAllConnections();
}
