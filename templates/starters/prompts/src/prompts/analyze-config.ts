import type { McpServer } from "@modelcontextprotocol/server";
import * as z from "zod";

// The user picks a prompt, often as a slash command. Its arguments are always strings.
const argsSchema = z.object({
  config: z.string().min(1).describe("The configuration to review, in any format"),
});

export function registerAnalyzeConfigPrompt(server: McpServer): void {
  server.registerPrompt(
    "analyze-config",
    { description: "Review a configuration for mistakes and risks", argsSchema },
    ({ config }) => {
      const text = `List the mistakes and risks in this configuration, worst first:\n\n${config}`;
      return { messages: [{ role: "user", content: { type: "text", text } }] };
    },
  );
}
