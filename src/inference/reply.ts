import { z } from "zod";

export interface ToolCall {
  readonly id?: string;
  readonly name: string;
  /** JSON text, or the object itself from servers that parse it first. */
  readonly arguments?: unknown;
}

/** An assistant's message with every field that the endpoint gave it. */
export type Turn = Readonly<Record<string, unknown>>;

/** A model's answer, whichever API carried it. */
export interface Reply {
  readonly content: string;
  readonly toolCalls: readonly ToolCall[];
  /** What the endpoint shows of it apart from the content. It is for people, and nothing in it is ever run. */
  readonly reasoning: string;
  /** To be sent back, since many endpoints refuse a history without their reasoning or their signatures. */
  readonly turn?: Turn;
  /** It ran into the token limit. */
  readonly cutOff: boolean;
  /** The endpoint could not parse the model's call, and gave nothing else. */
  readonly isMalformed?: boolean;
  readonly promptTokens: number;
  readonly completionTokens: number;
}

export const MALFORMED: Reply = {
  content: "",
  toolCalls: [],
  reasoning: "",
  cutOff: false,
  isMalformed: true,
  promptTokens: 0,
  completionTokens: 0,
};

export const MALFORMED_PROBLEM = "Its tool call was malformed, so the server could not read it.";

export const Tokens = z.int().min(0).catch(0);

/** What a reply with status 200 turned out to be. */
export type Reading =
  | { readonly reply: Reply }
  /** The model would not, or a filter would not let it. */
  | { readonly declined: "refusal" | "filter"; readonly words: string }
  /** An error body, or what was wrong. */
  | { readonly failure: unknown };
