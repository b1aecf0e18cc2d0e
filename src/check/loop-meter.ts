import { readFileSync } from "node:fs";

const SAMPLE_MS = 2;
const MS_PER_TICK = 10;

/** Unlike wall time, this does not grow while a busy host runs something else. */
function threadCpuMs(): number {
  const status = readFileSync("/proc/thread-self/stat", "latin1");
  const fields = status.slice(status.lastIndexOf(")") + 2).split(" ");
  return (Number(fields[11]) + Number(fields[12])) * MS_PER_TICK;
}

/** Finds the most CPU time that this thread spends without a turn of the event loop. */
export class LoopMeter {
  #longestMs = 0;
  #last = threadCpuMs();
  readonly #timer = setInterval(() => this.#sample(), SAMPLE_MS);

  /** Leaves `work` out of the measure. */
  excuse<T>(work: () => T): T {
    this.#sample();
    const result = work();
    this.#last = threadCpuMs();
    return result;
  }

  stop(): number {
    clearInterval(this.#timer);
    this.#sample();
    return this.#longestMs;
  }

  #sample(): void {
    const now = threadCpuMs();
    this.#longestMs = Math.max(this.#longestMs, now - this.#last);
    this.#last = now;
  }
}
