import { PROMPT_VERSION, type ReplyFormat, TOOLS } from "../protocol/prompt.ts";
import { type Agent, GAVE_UP, type Moves, type Opening } from "./agent.ts";
import { History, type RanCall, sizeOf } from "./history.ts";
import { ChatModel } from "./model.ts";
import { ModelError } from "./model-error.ts";
import { type ParsedReply, parseReply } from "./parse-reply.ts";
import { writtenReasoning } from "./reply/reasoning.ts";
import { MALFORMED_PROBLEM, type Reply } from "./reply.ts";
import { configOf, type ModelSettings } from "./settings.ts";

/** After this many unusable replies in a row the machine is graded as it stands: the failure is the model's own. */
export const MOST_FORMAT_ERRORS = 3;

/** The share of a request that is kept when it overflows the model's context. */
export const SHRINK = 0.6;

/** Asks a model for each move. */
export class ModelAgent implements Agent {
  readonly name = "model";
  readonly #settings: ModelSettings;
  #format: ReplyFormat;

  constructor(
    settings: ModelSettings,
    private readonly model = new ChatModel(settings),
  ) {
    this.#settings = settings;
    this.#format = settings.replyFormat === "auto" ? "tools" : settings.replyFormat;
  }

  get config(): Agent["config"] {
    const api = this.model.api === "responses" && { model_api: this.model.api };
    return { ...configOf(this.#settings), ...api, reply_format: this.#format, prompt_version: PROMPT_VERSION };
  }

  async *play({ briefing, cwd, usage, notice }: Opening): Moves {
    const history = new History(briefing, cwd);
    const budget = { chars: this.#settings.historyChars };
    let errorsInARow = 0;
    while (errorsInARow < MOST_FORMAT_ERRORS) {
      const reply = await this.#ask(history, budget, notice);
      usage.model_calls += 1;
      usage.prompt_tokens += reply.promptTokens;
      usage.completion_tokens += reply.completionTokens;

      const parsed: ParsedReply = reply.isMalformed
        ? { said: "", problem: MALFORMED_PROBLEM }
        : parseReply(reply, briefing.limits.max_command_bytes);
      const reasoning = reply.reasoning || writtenReasoning(reply.content) || undefined;
      if (parsed.problem !== undefined) {
        errorsInARow += 1;
        usage.format_errors += 1;
        history.addProblem(parsed.said, parsed.problem, reply);
        notice(`The model's reply could not be used. ${parsed.problem}`, parsed.said, reasoning);
        continue;
      }
      errorsInARow = 0;
      const ran: RanCall[] = [];
      for (const call of parsed.calls) {
        const words = ran.length === 0 && { message: parsed.said || undefined, reasoning };
        ran.push({ ...call, output: yield { action: { command: call.command }, ...words } });
      }
      history.addSteps(parsed.said, ran, reply);
    }
    notice(`That makes ${MOST_FORMAT_ERRORS} in a row, so the machine is graded as it stands.`);
    return GAVE_UP;
  }

  /** Answers the two refusals that a different request can mend. No request is sent twice unchanged. */
  async #ask(history: History, budget: { chars: number }, notice: Opening["notice"]): Promise<Reply> {
    const format = this.#format;
    const messages = history.messages(format, budget.chars);
    try {
      return await this.model.ask({ messages, tools: format === "tools" ? TOOLS : undefined }, notice);
    } catch (error) {
      if (!(error instanceof ModelError)) throw error;
      if (error.code === "TOOLS_REFUSED" && format === "tools" && this.#settings.replyFormat === "auto") {
        this.#format = "text";
        notice(`${error.message} Going on in plain text.`);
      } else if (error.code === "CONTEXT_OVERFLOW") {
        budget.chars = Math.floor(sizeOf(messages) * SHRINK);
        if (sizeOf(history.messages(format, budget.chars)) >= sizeOf(messages)) {
          const advice = "The history cannot be trimmed further: give the model a larger context, or lower MAX_TOKENS.";
          throw new ModelError(error.code, `${error.message} ${advice}`);
        }
        notice(`The history overflowed the model's context. Trimming it to ${budget.chars} characters.`);
      } else {
        throw error;
      }
      return this.#ask(history, budget, notice);
    }
  }
}
