import { REPLY_FORMATS, type ReplyFormat } from "../protocol/prompt.ts";
import type { Briefing } from "../protocol/step.ts";
import type { Output } from "./agent.ts";
import { type Echo, echoed, OPAQUE_FIELDS } from "./echo.ts";
import type { Call } from "./parse-reply.ts";
import type { Message } from "./question.ts";
import { clip, renderCommand, renderOutput, renderProblem, renderTicket } from "./render.ts";

export interface RanCall extends Call {
  readonly output: Output;
}

interface Step extends RanCall {
  readonly failedBefore?: number;
}

/** One reply and what came of it. Turns are kept as facts, so that they can be rendered in either format. */
type Turn = { readonly said: string; readonly echo: Echo } & (
  | { readonly steps: readonly Step[] }
  | { readonly problem: string }
);

/** What is left of each text of a turn once it is shortened. */
const BRIEF_CHARS = 240;

const NO_ECHO: Echo = { toolCalls: [] };

/** All that a model has said and seen in an episode. */
export class History {
  readonly #turns: Turn[] = [];
  /** The step at which each command last failed, unless it has worked since. */
  readonly #failures = new Map<string, number>();

  constructor(
    private readonly briefing: Briefing,
    private readonly cwd: string,
  ) {
    for (const { command, ...output } of briefing.replayed ?? []) this.addSteps("", [{ command, output }]);
  }

  addSteps(said: string, calls: readonly RanCall[], echo = NO_ECHO): void {
    this.#turns.push({ said, echo, steps: calls.map((call) => ({ ...call, failedBefore: this.#noteOutcome(call) })) });
  }

  addProblem(said: string, problem: string, echo = NO_ECHO): void {
    this.#turns.push({ said, echo, problem });
  }

  /**
   * The conversation, within `budget` characters. Older turns are shortened first, oldest first, and then left out.
   * The prompt, the ticket and a brief form of the latest turn always stay, even over budget.
   */
  messages(format: ReplyFormat, budget: number): Message[] {
    const older = this.#turns.slice(0, -1);
    const room = budget - sizeOf(this.#opening(format, older.length));
    const latest = this.#turns.slice(-1).flatMap((turn) => {
      // A flood of output must not push out the record of what was tried.
      const reserved = Math.min(room / 2, sizeOf(older.flatMap((each) => renderTurn(each, format, BRIEF_CHARS))));
      return renderWithin(turn, format, room - reserved);
    });
    const kept = keepWithin(older, format, room - sizeOf(latest));
    return [...this.#opening(format, older.length - kept.length), ...kept.flat(), ...latest];
  }

  #opening(format: ReplyFormat, omittedTurns: number): Message[] {
    return [
      { role: "system", content: `${this.briefing.system_prompt}\n\n${REPLY_FORMATS[format]}` },
      { role: "user", content: renderTicket(this.briefing.ticket, this.cwd, omittedTurns) },
    ];
  }

  /** Trying a command again after a repair is sound, so only a second failure counts as a repeat. */
  #noteOutcome({ command, output }: RanCall): number | undefined {
    const key = command.trim();
    if (output.exit_code === 0 && !output.timed_out) {
      this.#failures.delete(key);
      return undefined;
    }
    const failedBefore = this.#failures.get(key);
    this.#failures.set(key, output.step);
    return failedBefore;
  }
}

/** The length of the messages as they are sent, less signatures and sealed reasoning. */
export function sizeOf(messages: readonly Message[]): number {
  const legible = (field: string, value: unknown): unknown => (OPAQUE_FIELDS.includes(field) ? undefined : value);
  return messages.reduce((sum, message) => sum + JSON.stringify(message, legible).length, 0);
}

/** As many of the newest turns as fit in brief, and then as many of the newest of those as fit in full. */
function keepWithin(turns: readonly Turn[], format: ReplyFormat, budget: number): Message[][] {
  const kept: { turn: Turn; messages: Message[] }[] = [];
  let room = budget;
  for (const turn of turns.toReversed()) {
    const messages = renderTurn(turn, format, BRIEF_CHARS);
    if (sizeOf(messages) > room) break;
    room -= sizeOf(messages);
    kept.push({ turn, messages });
  }
  for (const entry of kept) {
    const full = renderTurn(entry.turn, format, Infinity);
    const growth = sizeOf(full) - sizeOf(entry.messages);
    if (growth > room) continue;
    room -= growth;
    entry.messages = full;
  }
  return kept.map(({ messages }) => messages).reverse();
}

function renderWithin(turn: Turn, format: ReplyFormat, budget: number): Message[] {
  let messages = renderTurn(turn, format, Infinity);
  for (let mostChars = budget; sizeOf(messages) > budget; mostChars *= 0.8) {
    messages = renderTurn(turn, format, Math.max(mostChars, BRIEF_CHARS));
    if (mostChars <= BRIEF_CHARS) break;
  }
  return messages;
}

function renderTurn(turn: Turn, format: ReplyFormat, mostChars: number): Message[] {
  const said = clip(turn.said, mostChars);
  if ("problem" in turn) {
    // A malformed tool call is not sent back, since servers refuse a history that holds one.
    return [
      echoed({ role: "assistant", content: said || "(no text)" }, turn.echo, mostChars),
      { role: "user", content: renderProblem(turn.problem, format) },
    ];
  }
  const steps = turn.steps.map(({ id, command, output, failedBefore }) => ({
    // Nine letters and digits, which is all that Mistral's templates accept.
    id: id ?? `c${String(output.step).padStart(8, "0")}`,
    command: clip(command, mostChars),
    result: renderOutput(output, { failedBefore, mostChars }),
  }));
  if (format === "text") {
    return steps.flatMap(({ command, result }, at): Message[] => {
      const content = `${at === 0 ? said : ""}\n\n${renderCommand(command)}`.trimStart();
      return [
        echoed({ role: "assistant", content }, steps.length === 1 ? turn.echo : NO_ECHO, mostChars),
        { role: "user", content: result },
      ];
    });
  }
  const tool_calls = steps.map(({ id, command }) => ({
    id,
    type: "function" as const,
    function: { name: "bash", arguments: JSON.stringify({ command }) },
  }));
  return [
    echoed({ role: "assistant", content: said, tool_calls }, turn.echo, mostChars),
    ...steps.map(({ id, result }): Message => ({ role: "tool", tool_call_id: id, content: result })),
  ];
}
