import { constants } from "node:os";

/** The kernel drops a signal that a container's first process does not handle, so `docker stop` and Ctrl-C would hang. */
export function heedSignalsAsPidOne(): void {
  if (process.pid !== 1) return;
  for (const signal of ["SIGTERM", "SIGINT"] as const) {
    process.on(signal, () => {
      const commandHandlesIt = process.listenerCount(signal) > 1;
      if (!commandHandlesIt) process.exit(128 + constants.signals[signal]);
    });
  }
}
