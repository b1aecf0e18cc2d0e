import { existsSync } from "node:fs";
import { availableParallelism, constants } from "node:os";
import { join } from "node:path";
import { Command } from "commander";
import pLimit from "p-limit";
import { plain } from "../eval/plain-text.ts";
import type { OnProgress } from "../recorded/record.ts";
import type { Sandbox } from "../sandbox/machine.ts";
import { integer, type SandboxFlags, sandboxOptions, withSandboxFlags } from "./shared/options.ts";

interface RecordFlags extends SandboxFlags {
  readonly seed?: number;
  readonly count?: number;
  readonly hours: number;
}

const STANDARD_COUNT = 6;
/** A shop keeps one core busy, and one thread writes down what all of them do. */
const MOST_AT_ONCE = 4;

export const recordCommand = withSandboxFlags(new Command("record"))
  .description("run a shop through releases, changes and outages, and keep its records as the suite `recorded`")
  .option("--seed <n>", "that of the first world (default: 0)", integer(0, 2 ** 31))
  .option("--count <n>", `how many worlds (default: ${STANDARD_COUNT}, or 1 with --seed)`, integer(1, 1000))
  .option("--hours <n>", "the length of each, on the shop's clock", integer(4, 336), 48)
  .action(record);

async function record(flags: RecordFlags): Promise<void> {
  const [{ openSandbox }, { recordWorld }, { folderOf, WORLD_FILE, worldsDirectory, worldsIn }] = await Promise.all([
    import("../sandbox/backends/open.ts"),
    import("../recorded/record.ts"),
    import("../recorded/worlds.ts"),
  ]);
  const { seed: first = 0, count = flags.seed === undefined ? STANDARD_COUNT : 1, hours } = flags;
  const directory = worldsDirectory(flags);
  // By way of exit, so that a world that is half recorded is removed.
  for (const signal of ["SIGINT", "SIGTERM"] as const)
    process.once(signal, () => process.exit(128 + constants.signals[signal]));
  let opening: Promise<Sandbox> | undefined;
  const recordOne = async (at: number): Promise<void> => {
    const spec = { seed: first + at, hours };
    const label = `World ${at + 1}/${count}, seed ${spec.seed}`;
    // Recording it again would give its tasks new ids.
    if (existsSync(join(folderOf(directory, spec), WORLD_FILE)))
      return console.log(`${label}: kept, since it is there already`);
    opening ??= openSandbox(sandboxOptions(flags));
    const [sandbox, began] = [await opening, performance.now()];
    const { hash, cuts, split } = await recordWorld(sandbox, spec, directory, progressOf(label, hours));
    if (process.stderr.isTTY) process.stderr.write("\r\x1b[K");
    const seconds = Math.round((performance.now() - began) / 1000);
    console.log(`${label}: ${hash}, ${cuts.length} tasks for ${split}, in ${seconds} s`);
  };
  const limit = pLimit(Math.min(availableParallelism(), MOST_AT_ONCE));
  try {
    await Promise.all(Array.from({ length: count }, (_, at) => limit(recordOne, at)));
  } finally {
    limit.clearQueue();
    await opening?.then(
      (sandbox) => sandbox.close(),
      () => {},
    );
  }
  const tasks = worldsIn(directory).flatMap(({ cuts }) => cuts).length;
  console.log(plain(`${directory} holds ${tasks} tasks. Prove them with: rootgym check --suite recorded`));
}

/** One line that is redrawn on a terminal, and elsewhere a line for each quarter. */
function progressOf(label: string, hours: number): OnProgress {
  let shown = -1;
  return (share) => {
    const stage = Math.floor(share * (process.stderr.isTTY ? hours : 4));
    if (stage === shown) return;
    shown = stage;
    const line = `${label}: hour ${Math.floor(share * hours)} of ${hours}`;
    process.stderr.write(process.stderr.isTTY ? `\r\x1b[K${line}` : `${line}\n`);
  };
}
