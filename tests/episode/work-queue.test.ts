import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { WorkQueue } from "../../src/episode/work-queue.ts";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

/** When each piece of work began, given how long each takes. */
async function startTimes(turnstile: WorkQueue, patienceMs: number, durations: number[]) {
  const zero = Date.now();
  const starts = durations.map((ms) =>
    turnstile.pass(patienceMs, () => {
      // A wait that runs out takes one more turn of the loop, which a fake clock counts as a millisecond.
      const start = Math.floor((Date.now() - zero) / 10) * 10;
      return new Promise((resolve) => setTimeout(resolve, ms, start));
    }),
  );
  await vi.runAllTimersAsync();
  return Promise.all(starts);
}

test("lets a burst through a few at a time, in order", async () => {
  expect(await startTimes(new WorkQueue(2, 1000), 9000, [100, 300, 100, 100, 100])).toEqual([0, 0, 100, 200, 300]);
});

test("work that stalls holds its place only for the lease", async () => {
  expect(await startTimes(new WorkQueue(1, 1000), 9000, [30_000, 30_000, 10])).toEqual([0, 1000, 2000]);
});

test("whoever has waited past their patience is turned away, and takes no place", async () => {
  const turnstile = new WorkQueue(1, 1000);
  const first = startTimes(turnstile, 500, [900]);
  await expect(turnstile.pass(500, async () => {})).rejects.toThrow("starved");
  await first;
  expect(await startTimes(turnstile, 500, [10])).toEqual([0]);
});

test("work that fails gives its place back", async () => {
  const turnstile = new WorkQueue(1, 1000);
  await expect(turnstile.pass(0, () => Promise.reject(new Error("no")))).rejects.toThrow("no");
  expect(await startTimes(turnstile, 9000, [10])).toEqual([0]);
});
