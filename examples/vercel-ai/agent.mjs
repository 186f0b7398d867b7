// A Vercel AI SDK agent that reports to Fold over MCP. With `fold serve` running:
//   npm install
//   FOLD_TOKEN=$(fold token add travel) node agent.mjs PROVIDER/MODEL "Find me a fare to Lisbon"
import { pathToFileURL } from "node:url";
import { createMCPClient } from "@ai-sdk/mcp";
import { generateText, stepCountIs } from "ai";

export async function run(model, prompt) {
  const url = process.env.FOLD_MCP_URL ?? "http://127.0.0.1:8788/mcp";
  const headers = { Authorization: `Bearer ${process.env.FOLD_TOKEN}` };
  const fold = await createMCPClient({ transport: { type: "http", url, headers } });
  try {
    const tools = await fold.tools();
    const system = fold.instructions;
    return await generateText({ model, system, prompt, tools, stopWhen: stepCountIs(20) });
  } finally {
    await fold.close();
  }
}

if (import.meta.url === pathToFileURL(process.argv[1]).href) {
  console.log((await run(process.argv[2], process.argv[3])).text);
}
