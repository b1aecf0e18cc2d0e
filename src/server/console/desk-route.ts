import { z } from "zod";
import type { Gym } from "../../episode/gym.ts";
import type { DeskReply } from "../../protocol/console.ts";
import { invalid, parse } from "../../protocol/errors.ts";
import type { Client } from "../client.ts";

const Query = z.looseObject({
  task: z.string().max(255),
  tool: z.string().max(255),
  shows: z.string().max(200).optional(),
});

/** `/web/desk?task=&tool=&shows=&…`: the tools of a recorded incident. They hold no key, and nothing after its cut. */
export class DeskRoute {
  /** A client asks one thing at a time, as an agent does, since all desks share a few threads. */
  readonly #lastTurns = new Map<string, Promise<unknown>>();

  constructor(private readonly gym: Gym) {}

  /** `isWanted` is asked when the question's turn comes. */
  async answer(query: unknown, { name }: Client, isWanted: () => boolean): Promise<DeskReply> {
    const { task, tool, shows, ...question } = parse(Query, query, "query");
    const { desk, ticket } = this.gym.rules.scenarios.get(task);
    if (!desk) throw invalid("task", `${task} is a live task, and has no records`);
    const ask = () => (shows ? desk.search(tool, question, shows) : desk.ask(tool, question));
    const earlier = this.#lastTurns.get(name);
    const result = Promise.resolve(earlier).then(() => (isWanted() ? ask() : { rows: [] }));
    const turn = result.catch(() => {});
    this.#lastTurns.set(name, turn);
    try {
      return { ...(await result), now: desk.nowUs / 1000, ticket };
    } finally {
      if (this.#lastTurns.get(name) === turn) this.#lastTurns.delete(name);
    }
  }
}
