import type { ChatCompletionFunctionTool, ChatCompletionMessageParam } from "openai/resources/chat/completions";

/** In the shape of Chat Completions, whichever API carries it. An assistant's may have fields of its endpoint's own. */
export type Message = ChatCompletionMessageParam;

export interface Question {
  readonly messages: Message[];
  readonly tools?: readonly ChatCompletionFunctionTool["function"][];
  /** A JSON Schema for the reply. It is a help that an endpoint may ignore or refuse, so the reply still needs checking. */
  readonly schema?: Record<string, unknown>;
}
