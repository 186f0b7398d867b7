// Runs the example on a model that makes the calls in its argument, and prints what it was told.
import { MockLanguageModelV3 } from "ai/test";
import { run } from "./agent.mjs";

const calls = JSON.parse(process.argv[2]);
const usage = { inputTokens: { total: 1 }, outputTokens: { total: 1 } };
const model = new MockLanguageModelV3({
  async doGenerate() {
    const [toolName, input] = calls.shift() ?? [];
    const toolCallId = `call-${calls.length}`;
    const part = toolName
      ? { type: "tool-call", toolCallId, toolName, input: JSON.stringify(input) }
      : { type: "text", text: "done" };
    const finishReason = { unified: toolName ? "tool-calls" : "stop" };
    return { content: [part], finishReason, usage, warnings: [] };
  },
});
await run(model, "Find a fare");
console.log(JSON.stringify(model.doGenerateCalls.at(-1).prompt));
