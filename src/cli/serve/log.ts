import { plainJson } from "../../eval/plain-text.ts";
import type { ServerOptions } from "../../server/server.ts";

export const LOG_FORMATS = ["text", "json"] as const;
export type LogFormat = (typeof LOG_FORMATS)[number];

/** Both write to stderr. Only JSON has a line for every episode. */
export function loggers(format: LogFormat): Required<Pick<ServerOptions, "log" | "onEnding">> {
  if (format === "text") return { log: console.error, onEnding: () => {} };
  const write = (entry: object): void => console.error(plainJson({ time: new Date().toISOString(), ...entry }));
  return {
    log: (message) => write({ level: "warn", event: "notice", message }),
    onEnding: (ending) => write({ level: ending.outcome === "lost" ? "error" : "info", event: "episode", ...ending }),
  };
}
