export const LATE = Symbol("late");

/** The outcome of `work`, or LATE. The work goes on either way. */
export function within<T>(ms: number, work: Promise<T>): Promise<T | typeof LATE> {
  return new Promise((resolve, reject) => {
    // After a stall of this process, timers run before input is read. An answer already waiting is not late.
    const timer = setTimeout(() => setImmediate(resolve, LATE), ms);
    work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}
