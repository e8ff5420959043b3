// Runs the real CLI in a terminal, with a scratch home, and saves its screen as a picture in docs/.
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { openTerminal } from "../test/support/pty.js";

const checkout = join(import.meta.dirname, "..");
export const bin = join(checkout, "bin/create-mcp-server.js");
export const home = realpathSync(mkdtempSync(join(tmpdir(), "picture-")));
for (const directory of [".cline", ".config/opencode"])
  mkdirSync(join(home, directory), { recursive: true });

const { PATH, NODE_EXTRA_CA_CERTS, npm_config_registry } = process.env;
const inherited = Object.entries({ PATH, NODE_EXTRA_CA_CERTS, npm_config_registry });
export const env = {
  HOME: home,
  LANG: "C.UTF-8",
  ...Object.fromEntries(inherited.filter(([, value]) => value)),
};
let terminal;

export async function answer(prompt, ...keys) {
  for (let tries = 0; !terminal.text().includes(prompt); tries++) {
    if (tries === 1200) throw new Error(`The CLI never showed "${prompt}".`);
    await sleep(100);
  }
  terminal.press(...keys);
}

const GREY = "#8b949e";
/** By their numbers in a terminal's palette. */
const COLOURS = { 1: "#ff7b72", 2: "#56d364", 3: "#e3b341", 4: "#79c0ff", 6: "#56d4dd", 8: GREY };

function spansOf(line) {
  const spans = [];
  for (let column = 0; column < line.translateToString(true).length; column++) {
    const cell = line.getCell(column);
    const fill = COLOURS[cell.getFgColor()] ?? (cell.isDim() ? GREY : "#e6edf3");
    if (spans.at(-1)?.fill !== fill) spans.push({ fill, text: "" });
    spans.at(-1).text += cell.getChars().replace("&", "&amp;").replace("<", "&lt;") || " ";
  }
  return spans.map(({ fill, text }) => `<tspan fill="${fill}">${text}</tspan>`).join("");
}

function toSvg(lines, title, columns) {
  const last = lines.findLastIndex((line) =>
    /^(?!exit status)\s*\S/.test(line.translateToString()),
  );
  const rows = lines
    .slice(0, last + 1)
    .map(
      (line, row) =>
        `<text x="16" y="${26 + row * 14}" xml:space="preserve">${spansOf(line)}</text>`,
    );
  const size = `width="${Math.ceil(columns * 7.225) + 32}" height="${rows.length * 14 + 28}"`;
  return `<svg xmlns="http://www.w3.org/2000/svg" ${size} font-family="ui-monospace, Menlo, Consolas, monospace" font-size="12">
<title>${title}</title>
<rect ${size} rx="8" fill="#0d1117"/>
${rows.join("\n")}
</svg>
`;
}

/** Starts the CLI with `args`, lets `drive` use it, and draws what is then on the screen. */
export async function draw({ file, title, args = [], cwd = home, columns = 80, after }, drive) {
  try {
    terminal = openTerminal([process.execPath, bin, ...args], { cwd, env, columns, rows: 70 });
    await drive();
    writeFileSync(join(checkout, "docs", file), toSvg(terminal.lines(), title, columns));
  } finally {
    terminal?.close();
    await after?.();
    rmSync(home, { recursive: true, maxRetries: 5 });
  }
}
