import type { Gym } from "../episode/gym.ts";
import type { Agent } from "../inference/agent.ts";
import type { Capacity } from "./sessions/capacity.ts";
import type { Monitor } from "./sessions/monitor.ts";
import type { Sessions } from "./sessions/sessions.ts";
import type { Watch } from "./sessions/watch.ts";

/** What the transports of one server share. */
export interface Context {
  readonly gym: Gym;
  readonly sessions: Sessions;
  readonly capacity: Capacity;
  readonly monitor: Monitor;
  readonly watch: Watch;
  /** There only if the console may show solutions. */
  readonly oracle: Agent | undefined;
  /** Whether its clients are strangers to each other. */
  readonly isPublic: boolean;
  /** 0 sends no pings. */
  readonly keepaliveS: number;
  readonly maxMessageBytes: number;
  readonly log: (line: string) => void;
}
