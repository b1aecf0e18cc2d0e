import { Grading } from "../graders/grading.ts";
import { lookAt } from "../graders/look.ts";
import type { Machine } from "../sandbox/machine.ts";
import type { Incident } from "../tasks/incident/incident.ts";

const TICK_TIMEOUT_MS = 4000;
/** However slow the host, a tick has to fit into a reply beside a command and a grading. */
const LONGEST_TICK_MS = 8000;

/** Runs an incident's tick after each step, while the agent thinks. The next step waits for it. */
export class Ticks {
  #count = 0;
  #running: Promise<void> = Promise.resolve();

  constructor(
    private readonly machine: Machine,
    private readonly tick: Incident["tick"],
  ) {}

  /** Rejects if the last one failed, and the failure was ours. */
  settled(): Promise<void> {
    return this.#running;
  }

  begin(): void {
    const { machine, tick } = this;
    if (!tick) return;
    const step = ++this.#count;
    this.#running = this.#running.then(() =>
      machine.withPriority(async () => {
        const grading = new Grading(machine);
        const deadline = grading.clock() + Math.min(TICK_TIMEOUT_MS * machine.slowness, LONGEST_TICK_MS);
        // A broken machine makes a tick fail or hang, which is what its users would meet too.
        await grading.attempt(
          async () => void (await tick(machine, lookAt(machine, "as-left", machine.now()), step)),
          deadline,
        );
      }),
    );
    this.#running.catch(() => {});
  }
}
