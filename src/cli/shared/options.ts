import { type Command, InvalidArgumentError, Option } from "commander";
import { expectation, numberIn, type Range } from "../../inference/variables.ts";
import { SANDBOXES, type SandboxOptions } from "../../sandbox/backends/open.ts";
import { LEAST_VM_MEGABYTES } from "../../sandbox/backends/vm.ts";
import { TASKS_FLAG, type TasksFlag, WORLDS_FLAG } from "./catalogue.ts";

/** A parser for a flag that takes a whole number. */
export function integer(least: number, most = Number.MAX_SAFE_INTEGER): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`Expected a whole number from ${least} to ${most}.`);
  };
}

export const CACHE_DIR_FLAG = new Option(
  "--cache-dir <dir>",
  "where the image is kept (default: $ROOTGYM_CACHE_DIR, or ~/.cache/rootgym)",
);

/** Adds the flags of every command that starts machines. */
export function withSandboxFlags(command: Command): Command {
  return command
    .addOption(new Option("--sandbox <kind>", "where machines run").choices(SANDBOXES).default("auto"))
    .addOption(CACHE_DIR_FLAG)
    .addOption(TASKS_FLAG)
    .addOption(WORLDS_FLAG)
    .option("--vm-cpus <n>", "the guest's cores (default: all that this process may use)", integer(1, 255))
    .option(
      "--vm-memory <mb>",
      "the guest's memory (default: what its cores can use)",
      integer(LEAST_VM_MEGABYTES, 2 ** 22),
    );
}

export type SandboxFlags = Omit<SandboxOptions, "progress" | "packages"> & TasksFlag;

export function sandboxOptions({ sandbox, cacheDir, vmCpus, vmMemory }: SandboxFlags): SandboxOptions {
  return { sandbox, cacheDir, vmCpus, vmMemory, progress: (line) => console.error(line) };
}

export function within(range: Range): (text: string) => number {
  return (text) => {
    const number = numberIn(range, text);
    if (number === undefined) throw new InvalidArgumentError(expectation(range));
    return number;
  };
}
