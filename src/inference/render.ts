import { REPLY_FORMATS, type ReplyFormat } from "../protocol/prompt.ts";
import type { Output } from "./agent.ts";

export function renderTicket(ticket: string, cwd: string, omittedTurns: number): string {
  const omitted = omittedTurns > 0 ? `\n\n[Your first ${omittedTurns} replies and their results are left out.]` : "";
  return `Ticket:\n${ticket.trim()}\n\nYour shell starts in ${cwd}.${omitted}`;
}

export interface RenderOptions {
  /** The step at which the same command last failed, if it has now failed again. */
  readonly failedBefore?: number;
  /** The most characters to show of each stream. */
  readonly mostChars?: number;
}

/** A step's result as the model reads it. */
export function renderOutput(output: Output, { failedBefore, mostChars = Infinity }: RenderOptions = {}): string {
  const streams = (["stdout", "stderr"] as const)
    .filter((name) => output[name] !== "")
    .map((name) => `${name}:\n${clip(output[name].replace(/\n$/, ""), mostChars)}`);
  return [
    `exit code: ${output.exit_code}`,
    `directory: ${clip(output.cwd, mostChars)}`,
    `steps left: ${output.steps_left}`,
    ...(streams.length > 0 ? streams : ["(no output)"]),
    output.timed_out && "[The command ran out of time and was stopped.]",
    output.truncated && "[The output was too long, and its middle was cut.]",
    failedBefore && `[You repeated a command that already failed at step ${failedBefore}. Try something different.]`,
  ]
    .filter(Boolean)
    .join("\n");
}

export function renderProblem(problem: string, format: ReplyFormat): string {
  return `Nothing was run, because your reply could not be used. ${problem}\n\n${REPLY_FORMATS[format]}`;
}

/** A command as the model is asked to write it, in a fence longer than any inside it. */
export function renderCommand(command: string): string {
  const longest = (command.match(/`{3,}/g) ?? []).reduce((most, { length }) => Math.max(most, length), 2);
  const fence = "`".repeat(longest + 1);
  return `${fence}bash\n${command}\n${fence}`;
}

/** Keeps the head and the tail, and never returns more than it was given. */
export function clip(text: string, mostChars: number): string {
  if (text.length <= mostChars) return text;
  const half = Math.floor(mostChars / 2);
  // Endpoints refuse half a surrogate pair.
  const head = text.slice(0, half).replace(/[\ud800-\udbff]$/, "");
  const tail = text.slice(text.length - half).replace(/^[\udc00-\udfff]/, "");
  const clipped = `${head}\n[${text.length - head.length - tail.length} characters left out]\n${tail}`;
  return clipped.length < text.length ? clipped : text;
}
