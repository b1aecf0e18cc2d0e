import { expect, test } from "vitest";
import { parseReply } from "../../src/inference/parse-reply.ts";
import { renderCommand } from "../../src/inference/render.ts";
import type { ToolCall } from "../../src/inference/reply.ts";

/** The commands of a reply, or the problem with it. */
function read(content: string, toolCalls: ToolCall[] = [], cutOff = false): string[] | string {
  const parsed = parseReply({ content, toolCalls, cutOff }, 100);
  return parsed.problem ?? parsed.calls.map(({ command }) => command);
}

const block = (command: string) => `\`\`\`bash\n${command}\n\`\`\``;

test.each([
  ["a block after prose", `Let me look.\n\n${block("ls -l")}\nThen we will see.`, "ls -l"],
  ["several lines", block("cd /etc\n\tls"), "cd /etc\n\tls"],
  ["CRLF", "```bash\r\ncd /etc\r\nls\r\n```\r\n", "cd /etc\nls"],
  ["another label", "```Shell\nls\n```", "ls"],
  ["no label", "```\nls\n```", "ls"],
  ["a fence that ends a sentence", "I will run: ```bash\nls\n```", "ls"],
  ["an indented block", "1. Write:\n   ```bash\n   cat <<E\n    a\n   E\n   ```", "cat <<E\n a\nE"],
  ["quotations beside the command", `\`\`\`\nerror\n\`\`\`\n\`\`\`ini\na=1\n\`\`\`\n${block("ls")}`, "ls"],
  ["a bare submit", " **Submit** ", "submit"],
  ["a full think pair", `<think>${block("reboot")}</think>${block("ls")}`, "ls"],
  ["only a closing tag", `${block("reboot")}\n</think>\n${block("ls")}`, "ls"],
  ["nested tags", `<think>a<think>b</think>\n${block("reboot")}\n</think>\n${block("ls")}`, "ls"],
  ["a tagged tool call", 'Look. <tool_call>{"name":"bash","arguments":{"command":"ls"}}</tool_call>', "ls"],
  ["a tool call as bare JSON", '{"name":"bash","parameters":{"command":"ls"}}', "ls"],
])("text: %s", (_, content, command) => {
  expect(read(content)).toEqual([command]);
});

test.each([
  ["nothing", " \n", /empty/],
  ["prose", "Never run `reboot` here", /no command/],
  ["prose that mentions submit", "I will submit soon", /no command/],
  ["an unclosed think block", `<think>\n${block("reboot")}`, /only reasoning/],
  ["a command only in reasoning", `<think>\n${block("reboot")}\n</think>Done.`, /no command/],
  ["an unclosed fence", "```bash\nrm -r /var", /never closed/],
  ["two blocks", `${block("ls")}\nor\n${block("pwd")}`, /2 code blocks/],
  ["another language", "```python\nprint(1)\n```", /no command/],
  ["an empty block", block(" "), /empty/],
  ["a command over the limit", block("é".repeat(51)), /over 100 bytes/],
])("text that runs nothing: %s", (_, content, problem) => {
  expect(read(content)).toMatch(problem);
});

test("a reply cut off at the token limit runs nothing", () => {
  expect(read(block("ls"), [], true)).toMatch(/cut off/);
  expect(read("", [{ name: "bash", arguments: '{"command":"rm -r /var"}' }], true)).toMatch(/cut off/);
});

test("tool calls are taken in order, and win over text", () => {
  const toolCalls = [
    { name: "bash", arguments: '{"command":"ls"}' },
    { name: "bash", arguments: { command: "pwd" } },
    { name: "submit", arguments: "" },
  ];
  expect(read(block("reboot"), toolCalls)).toEqual(["ls", "pwd", "submit"]);
});

test.each([
  [{ name: "python", arguments: "{}" }, /no tool named "python"/],
  [{ name: "bash", arguments: '{"command":"ls' }, /JSON object/],
  [{ name: "bash", arguments: '{"command":["ls"]}' }, /string "command"/],
])("one bad tool call spoils the reply: %j", (bad, problem) => {
  expect(read("", [{ name: "bash", arguments: '{"command":"ls"}' }, bad])).toMatch(problem);
});

test("a mended tool call keeps its id, and one that was run together with it gets none", () => {
  const toolCalls = [
    { id: "a", name: "functions.bash", arguments: '{"command":"ls"}{"command":"ls"}' },
    { id: "b", name: "bash", arguments: '{"command":"ls"}{"command":"pwd"}' },
  ];
  expect(parseReply({ content: "", toolCalls, cutOff: false }, 100)).toEqual({
    said: "",
    calls: [{ id: "a", command: "ls" }, { id: "b", command: "ls" }, { command: "pwd" }],
  });
});

test("what the model said holds neither its reasoning nor its command", () => {
  const content = `<think>hmm</think>Looking.\n${block("ls")}`;
  expect(parseReply({ content, toolCalls: [], cutOff: false }, 100).said).toBe("Looking.");
});

test.each(["ls", "cat > a.md <<E\n```sh\nx\n```\nE", "echo `date` '````'"])(
  "a rendered command reads back: %j",
  (command) => {
    expect(read(renderCommand(command))).toEqual([command]);
  },
);
