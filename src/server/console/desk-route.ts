import { z } from "zod";
import type { Gym } from "../../episode/gym.ts";
import type { DeskReply } from "../../protocol/console.ts";
import { invalid, parse } from "../../protocol/errors.ts";
import type { Client } from "../client.ts";

const Query = z.looseObject({ task: z.string().max(255), tool: z.string().max(255) });

/** `/web/desk?task=&tool=&…`: the tools of a recorded incident. They hold no key, and nothing after its cut. */
export class DeskRoute {
  /** A client asks one thing at a time, as an agent does, since all desks share a few threads. */
  readonly #lastTurns = new Map<string, Promise<unknown>>();

  constructor(private readonly gym: Gym) {}

  /** `isWanted` is asked when the question's turn comes. */
  async answer(query: unknown, { name }: Client, isWanted: () => boolean): Promise<DeskReply> {
    const { task, tool, ...question } = parse(Query, query, "query");
    const desk = this.gym.deskOf(task);
    if (!desk) throw invalid("task", `${task} is a live task, and has no records`);
    const earlier = this.#lastTurns.get(name);
    const result = Promise.resolve(earlier).then(() => (isWanted() ? desk.ask(tool, question) : { rows: [] }));
    const turn = result.catch(() => {});
    this.#lastTurns.set(name, turn);
    try {
      return { ...(await result), now: desk.nowUs / 1000 };
    } finally {
      if (this.#lastTurns.get(name) === turn) this.#lastTurns.delete(name);
    }
  }
}
