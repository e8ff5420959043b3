export const QUICKSTART = {
  name: "create-mcp-quickstart",
  package: "create-mcp-quickstart@0.6.0",
  command: "create-mcp-quickstart",
  args: "app --lang ts --transport stdio --examples true -y",
  afterwards: ["npm install", "npm run build"],
};

export const OFFICIAL = {
  name: "official create-server",
  package: "@modelcontextprotocol/create-server@0.3.1",
  command: "create-mcp-server",
  args: "app --name app --description x",
  // Its prepare script builds.
  afterwards: ["npm install"],
};

/** Takes a peer from nothing to a built server in `directory`/app. */
export function buildPeer({ run }, peer, createDirectory, env) {
  run(`npx -y ${peer.package} ${peer.args}`, createDirectory, env);
  for (const step of peer.afterwards) run(step, `${createDirectory}/app`, env);
  return `${createDirectory}/app`;
}
