// Whoever knows a session's id has its shell, so ids are kept out of the address.
import type { Game, Standing } from "../../protocol/console.ts";
import { Remembered } from "../memory.ts";
import { ask } from "../server.ts";

const MOST_REMEMBERED = 8;

/** Other tabs write it too, so it is read anew each time. */
const ofThisBrowser = (): Remembered => new Remembered("localStorage", "rootgym-sessions");
const remembered = (): string[] => ofThisBrowser().value?.split(".").filter(Boolean) ?? [];

function remember(ids: readonly string[]): void {
  ofThisBrowser().value = ids.slice(-MOST_REMEMBERED).join(".") || undefined;
}

export class TabSession {
  readonly #id = new Remembered("sessionStorage", "rootgym-session");

  get id(): string | undefined {
    return this.#id.value;
  }

  set id(id: string | undefined) {
    this.#id.value = id;
  }

  ensure(): string {
    this.#id.value ??= Array.from(crypto.getRandomValues(new Uint32Array(6)), (n) => n.toString(36)).join("-");
    return this.#id.value;
  }

  /** So that its machine can be found after the tab is closed. */
  markRunning(isRunning: boolean): void {
    const { id } = this;
    if (id) remember([...remembered().filter((other) => other !== id), ...(isRunning ? [id] : [])]);
  }
}

export interface RunningMachine extends Game {
  readonly id: string;
}

/** Those that this browser has started, in whichever tab. */
export async function runningMachines(): Promise<RunningMachine[]> {
  const found = remembered().map(async (id) => {
    const standing = await ask<Standing>(`web/seat?session_id=${id}`).catch(() => undefined);
    if (standing?.phase === "playing") return { ...standing, id };
    if (standing) remember(remembered().filter((other) => other !== id));
    return [];
  });
  return (await Promise.all(found)).flat();
}
