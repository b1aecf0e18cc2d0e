import { z } from "zod";
import { parseJson } from "../client/http.ts";
import { answerOf, isSubmit, saysNoFault, submitWith } from "../protocol/step.ts";
import type { Reply, ToolCall } from "./completion.ts";

export interface Call {
  readonly command: string;
  /** The endpoint's id for it, if it came as a tool call with one. */
  readonly id?: string;
}

/** A reply's commands in order, or else the problem with it, in words for the model. `said` has no reasoning in it. */
export type ParsedReply =
  | { readonly said: string; readonly calls: readonly Call[]; readonly problem?: undefined }
  | { readonly said: string; readonly problem: string };

/** Something the model did wrong. */
class FormatError extends Error {}

/** Reads tool calls and plain text alike, since a model offered one often writes the other. Prose is never run. */
export function parseReply(
  { content, toolCalls, cutOff }: Pick<Reply, "content" | "toolCalls" | "cutOff">,
  maxCommandBytes: number,
): ParsedReply {
  const answer = withoutReasoning(content);
  try {
    // It may be half a command, or reasoning whose opening tag was in the prompt.
    if (cutOff) throw new FormatError("It was cut off at the token limit. Be briefer.");
    const { said, calls } = toolCalls.length > 0 ? { said: answer, calls: toolCalls.map(readCall) } : readText(answer);
    for (const { command } of calls) refuseUnrunnable(command, maxCommandBytes);
    return { said, calls };
  } catch (error) {
    if (error instanceof FormatError) return { said: answer, problem: error.message };
    throw error;
  }
}

/** Keeps what follows the last closing tag, up to any block that was never closed. */
export function withoutReasoning(content: string): string {
  const answer = content.split(/<\/think(?:ing)?>/i).at(-1) ?? "";
  return (answer.split(/<think(?:ing)?>/i)[0] ?? "").trim();
}

function refuseUnrunnable(command: string, maxBytes: number): void {
  if (command.trim() === "") throw new FormatError("Its command was empty.");
  if (Buffer.byteLength(command) > maxBytes) throw new FormatError(`Its command was over ${maxBytes} bytes long.`);
}

const BashArguments = z.object({ command: z.string() });
const SubmitArguments = z.record(z.string(), z.unknown());

/** A model may also give a diagnosis as the arguments themselves. */
function answerIn(values: unknown): unknown {
  const given = SubmitArguments.safeParse(values).data ?? {};
  return "causes" in given ? given : given.answer;
}

function readCall({ id, name, arguments: given }: ToolCall): Call {
  const values = typeof given === "string" ? parseJson(given) : given;
  if (name === "submit") return { id, command: submitWith(answerIn(values)) };
  if (name !== "bash") throw new FormatError(`There is no tool named ${JSON.stringify(name.slice(0, 80))}.`);
  const parsed = BashArguments.safeParse(values).data;
  if (!parsed) throw new FormatError('The arguments of bash must be a JSON object with a string "command".');
  return { id, command: parsed.command };
}

const SHELL_LABELS = new Set(["bash", "sh", "shell"]);

function readText(answer: string): { said: string; calls: Call[] } {
  if (answer === "") throw new FormatError("It was empty, or held only reasoning.");
  const bare = answer.replace(/^[`*]{1,3}|[`*.]{1,3}$/g, "");
  // Prose may begin with the word and a quotation, so only an object may follow it here.
  if (isSubmit(bare) && (saysNoFault({ command: bare }) || !/^\s*submit\s*"/i.test(bare)))
    return { said: "", calls: [{ command: submitWith(answerOf({ command: bare })) }] };

  const lines = answer.split(/\r?\n/);
  const blocks = codeBlocks(lines);
  // An unlabelled block beside a labelled one is a quotation.
  const labelled = blocks.filter(({ label }) => SHELL_LABELS.has(label));
  const [block, ...others] = labelled.length > 0 ? labelled : blocks.filter(({ label }) => label === "");
  if (others.length > 0) throw new FormatError(`It held ${others.length + 1} code blocks, and a step takes one.`);
  if (!block) return readWrittenCalls(answer);
  const said = lines.toSpliced(block.from, block.to - block.from + 1).join("\n");
  return { said: said.trim(), calls: [{ command: block.code }] };
}

interface Block {
  readonly label: string;
  readonly code: string;
  /** The lines of its two fences. */
  readonly from: number;
  readonly to: number;
}

function codeBlocks(lines: readonly string[]): Block[] {
  const blocks: Block[] = [];
  for (let from = 0; from < lines.length; from++) {
    // Models also open a fence at the end of a sentence.
    const [, before, fence, label = ""] = /^([^`]*)(`{3,}) ?([\w-]*)$/.exec(lines[from]?.trimEnd() ?? "") ?? [];
    if (before === undefined || fence === undefined) continue;
    let to = from + 1;
    while (to < lines.length && !closes(fence, lines[to] ?? "")) to++;
    if (to === lines.length) throw new FormatError("Its code block was never closed.");
    // A block indented under a list item would otherwise break its here-documents.
    const indent = before.trim() === "" ? before : "";
    const code = lines.slice(from + 1, to).map((line) => (line.startsWith(indent) ? line.slice(indent.length) : line));
    blocks.push({ label: label.toLowerCase(), code: code.join("\n"), from, to });
    from = to;
  }
  return blocks;
}

function closes(fence: string, line: string): boolean {
  return line.includes(fence) && /^`+$/.test(line.trim());
}

const WrittenCall = z.object({
  name: z.string(),
  arguments: z.unknown().optional(),
  parameters: z.unknown().optional(),
});

/** A server with no parser for a model's tool calls passes them on as text: in tags, or as bare JSON. */
function readWrittenCalls(answer: string): { said: string; calls: Call[] } {
  const [before = "", ...tagged] = answer.split("<tool_call>");
  const written = tagged.length > 0 ? tagged.map((rest) => rest.split("</tool_call>")[0] ?? "") : [answer];
  const calls = written.map((text) => {
    const call = WrittenCall.safeParse(parseJson(text)).data;
    if (!call) throw new FormatError("It held no command.");
    return readCall({ name: call.name, arguments: call.arguments ?? call.parameters });
  });
  return { said: tagged.length > 0 ? before.trim() : "", calls };
}
