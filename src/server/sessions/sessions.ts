import { randomUUID } from "node:crypto";
import type { Gym } from "../../episode/gym.ts";
import { GymError, invalid } from "../../protocol/errors.ts";
import type { Client } from "../client.ts";
import { Session, type SessionRules } from "./session.ts";

/** Every session of one server, whichever transport made it. */
export class Sessions {
  readonly #byId = new Map<string, Session>();
  #stopped: GymError | undefined;

  constructor(
    private readonly gym: Gym,
    private readonly rules: SessionRules,
    private readonly maxSessions: number,
  ) {}

  find(id: string): Session | undefined {
    if (this.#stopped) throw this.#stopped;
    return this.#byId.get(id);
  }

  /** For ids that a client gives as `session_id`. */
  get(id: string): Session {
    const session = this.find(id);
    if (session) return session;
    throw invalid("session_id", `there is no session ${JSON.stringify(id)}. It was closed, forgotten or never made`);
  }

  /** Makes the session unless it exists. */
  open(owner: Client, id: string = randomUUID()): Session {
    const existing = this.find(id);
    if (existing) return existing;
    this.#makeRoomFor(owner);
    const session = new Session(id, owner, this.gym.episode(), this.rules);
    this.#byId.set(id, session);
    session.closed.addEventListener("abort", () => this.#byId.delete(id), { once: true });
    return session;
  }

  /** Destroys every machine, and refuses every request from now on. */
  async stop(): Promise<void> {
    const reason = new GymError("EPISODE_LOST", "The server is shutting down. An episode under way has no score.");
    this.#stopped = reason;
    await Promise.all([...this.#byId.values()].map((session) => session.close(reason)));
  }

  /** A visitor at its quota loses a session of its own, so that it cannot push out those of others. */
  #makeRoomFor({ name, quota }: Client): void {
    if (quota) {
      const own = [...this.#byId.values()].filter(({ owner }) => owner.name === name);
      if (own.length >= quota.sessions) evictOne(own, `All ${quota.sessions} sessions of your address are in use.`);
    }
    if (this.#byId.size >= this.maxSessions) {
      evictOne(this.#byId.values(), `All ${this.maxSessions} sessions are in use.`);
    }
  }
}

function evictOne(sessions: Iterable<Session>, refusal: string): void {
  let oldest: Session | undefined;
  for (const session of sessions) {
    if (session.isDormant && (!oldest || session.lastUsed < oldest.lastUsed)) oldest = session;
  }
  if (!oldest) throw new GymError("CAPACITY_REACHED", refusal);
  void oldest.close(new GymError("SESSION_ERROR", "The session had no episode, and made room for another."));
}
