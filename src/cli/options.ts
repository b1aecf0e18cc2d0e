import { type Command, InvalidArgumentError, Option } from "commander";
import { type HostOptions, SANDBOXES } from "../sandbox/hosts.ts";

/** A parser for a flag that takes a whole number. */
export function integer(least: number, most = Number.MAX_SAFE_INTEGER): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`Expected a whole number from ${least} to ${most}.`);
  };
}

/** Adds the flags of every command that starts machines. */
export function withHostFlags(command: Command): Command {
  return command
    .addOption(new Option("--sandbox <host>", "where machines run").choices(SANDBOXES).default("auto"))
    .option("--cache-dir <dir>", "where the image is kept (default: $ROOTGYM_CACHE_DIR, or ~/.cache/rootgym)");
}

export type HostFlags = Omit<HostOptions, "progress">;

export function hostOptions({ sandbox, cacheDir }: HostFlags): HostOptions {
  return { sandbox, cacheDir, progress: (line) => console.error(line) };
}
