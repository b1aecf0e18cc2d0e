export const LATE = Symbol("late");

const BEAT_MS = 20;
/** A timer is this late on a host that is merely in use. */
const SLACK_MS = 10;

let stalledMs = 0;
let lastBeat = 0;
let heartbeat: NodeJS.Timeout | undefined;
let waits = 0;

const overdueMs = (now: number): number => (heartbeat ? Math.max(0, now - lastBeat - BEAT_MS - SLACK_MS) : 0);

function beat(): void {
  const now = performance.now();
  stalledMs += overdueMs(now);
  lastBeat = now;
  if (waits > 0) return;
  clearInterval(heartbeat);
  heartbeat = undefined;
}

/** In milliseconds. While anything waits `within` a limit, this stands still when the process is stopped or held up. */
export function serverTime(): number {
  const now = performance.now();
  return now - stalledMs - overdueMs(now);
}

/** The outcome of `work`, or LATE after so much server time. The work goes on either way. */
export function within<T>(ms: number, work: Promise<T>): Promise<T | typeof LATE> {
  if (!heartbeat) {
    lastBeat = performance.now();
    heartbeat = setInterval(beat, BEAT_MS).unref();
  }
  waits += 1;
  const deadline = serverTime() + ms;
  let timer: NodeJS.Timeout;
  return new Promise<T | typeof LATE>((resolve, reject) => {
    const look = (): void => {
      const leftMs = deadline - serverTime();
      if (leftMs >= 1) timer = setTimeout(look, leftMs);
      // Timers run before input is read, and an answer that is already waiting is not late.
      else setImmediate(resolve, LATE);
    };
    timer = setTimeout(look, ms);
    work.then(resolve, reject);
  }).finally(() => {
    clearTimeout(timer);
    waits -= 1;
  });
}
