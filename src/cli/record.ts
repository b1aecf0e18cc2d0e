import { existsSync } from "node:fs";
import { constants } from "node:os";
import { join } from "node:path";
import { Command } from "commander";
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

export const recordCommand = withSandboxFlags(new Command("record"))
  .description("run a shop through releases and outages, and keep its records as the suite `recorded`")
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
  let sandbox: Sandbox | undefined;
  try {
    for (let at = 0; at < count; at++) {
      const spec = { seed: first + at, hours };
      const label = `World ${at + 1}/${count}, seed ${spec.seed}`;
      // Recording it again would give its tasks new ids.
      if (existsSync(join(folderOf(directory, spec), WORLD_FILE))) {
        console.log(`${label}: kept, since it is there already`);
        continue;
      }
      sandbox ??= await openSandbox(sandboxOptions(flags));
      const began = performance.now();
      const { hash, cuts, split } = await recordWorld(sandbox, spec, directory, progressOf(label, hours));
      if (process.stderr.isTTY) process.stderr.write("\r\x1b[K");
      const seconds = Math.round((performance.now() - began) / 1000);
      console.log(`${label}: ${hash}, ${cuts.length} tasks for ${split}, in ${seconds} s`);
    }
  } finally {
    await sandbox?.close();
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
