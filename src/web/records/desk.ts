// The desk of a recorded incident: the same tools, and the same cut, as its agent has.
import type { DeskReply } from "../../protocol/console.ts";
import { ask } from "../server.ts";

export type Row = DeskReply["rows"][number];
export type Question = Readonly<Record<string, string | number | undefined>>;
export type Desk = (tool: string, question?: Question) => Promise<DeskReply>;

/** In milliseconds since 1970. */
export interface Period {
  readonly since: number;
  readonly until: number;
}

export const MINUTE = 60_000;

export function deskOf(task: string): Desk {
  return (tool, question = {}) => {
    const given = Object.entries(question).flatMap(([name, value]) => (value ? [[name, String(value)]] : []));
    return ask(`web/desk?${new URLSearchParams([["task", task], ["tool", tool], ...given])}`);
  };
}

/** Asks once, however often it is called, unless that fails. */
export function once<Reply>(load: () => Promise<Reply>): () => Promise<Reply> {
  let loading: Promise<Reply> | undefined;
  return () => {
    loading ??= load().catch((error) => {
      loading = undefined;
      throw error;
    });
    return loading;
  };
}

export const timeOf = (iso: unknown): number => Date.parse(String(iso));
export const isoOf = (ms: number): string => new Date(ms).toISOString();
export const during = ({ since, until }: Period): Question => ({ since: isoOf(since), until: isoOf(until) });

/** In UTC, as the ticket and the answer are. */
export const dayAndTime = (ms: number): string => isoOf(ms).slice(0, 16).replace("T", " ");
export const stamp = (iso: unknown): string => isoOf(timeOf(iso)).slice(0, 19).replace("T", " ");

/** A span's attributes, which come as JSON. */
export function pairsOf(attributes: unknown): string[] {
  return Object.entries(JSON.parse(String(attributes ?? "{}"))).map(([name, value]) => `${name}=${value}`);
}
