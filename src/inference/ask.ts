import type { Usage } from "./agent.ts";
import { sizeOf } from "./history.ts";
import type { ChatModel } from "./model.ts";
import { MOST_FORMAT_ERRORS, SHRINK } from "./model-agent.ts";
import { ModelError } from "./model-error.ts";
import { withoutReasoning } from "./parse-reply.ts";
import type { Message } from "./question.ts";
import { clip } from "./render.ts";
import { MALFORMED_PROBLEM } from "./reply.ts";

const MOST_ECHOED_CHARS = 500;

/** A reply that does not have the form asked for. Its message is in words for the model. */
export class UnusableReply extends Error {}

/** A question that stands alone, and whose answer has a fixed form. */
export interface Form<Value> {
  /** The question, in about this many characters or as near as it can get. */
  messages(mostChars: number): Message[];
  /** The reply's JSON Schema, for endpoints that can hold a model to one. */
  readonly schema?: Record<string, unknown>;
  /** Throws an UnusableReply. */
  read(reply: string): Value;
}

export interface Asking {
  readonly model: ChatModel;
  readonly mostChars: number;
  readonly usage: Usage;
  notice?(text: string): void;
}

/** Shortens the question if it overflows, and explains an unusable reply to the model. The last such reply is thrown. */
export async function fillIn<Value>(form: Form<Value>, { model, mostChars, usage, notice }: Asking): Promise<Value> {
  let question = form.messages(mostChars);
  let correction: Message[] = [];
  for (let errors = 0; ; ) {
    try {
      const reply = await model.ask({ messages: [...question, ...correction], schema: form.schema }, notice);
      usage.model_calls += 1;
      usage.prompt_tokens += reply.promptTokens;
      usage.completion_tokens += reply.completionTokens;
      const said = withoutReasoning(reply.content);
      correction = [{ role: "assistant", content: clip(said, MOST_ECHOED_CHARS) || "(no text)" }];
      if (reply.isMalformed) throw new UnusableReply(MALFORMED_PROBLEM);
      if (reply.cutOff) throw new UnusableReply("It was cut off at the token limit. Be briefer.");
      return form.read(said);
    } catch (error) {
      if (error instanceof UnusableReply) {
        usage.format_errors += 1;
        if (++errors === MOST_FORMAT_ERRORS) throw error;
        correction.push({ role: "user", content: `Your reply could not be used. ${error.message}` });
        continue;
      }
      if (!(error instanceof ModelError && error.code === "CONTEXT_OVERFLOW")) throw error;
      const shorter = form.messages(Math.floor(sizeOf(question) * SHRINK));
      if (sizeOf(shorter) >= sizeOf(question)) throw error;
      question = shorter;
    }
  }
}

const LEAST_TEXT_CHARS = 60;

/** Renders with the most characters for each text that keeps the whole within `budget`. */
export function fitted(budget: number, render: (textChars: number) => Message[]): Message[] {
  for (let textChars = budget; ; textChars = Math.floor(textChars * 0.7)) {
    const messages = render(Math.max(textChars, LEAST_TEXT_CHARS));
    if (sizeOf(messages) <= budget || textChars <= LEAST_TEXT_CHARS) return messages;
  }
}
