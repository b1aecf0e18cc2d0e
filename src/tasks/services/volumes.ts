import { SystemCallFailure } from "../../sandbox/failures.ts";
import type { Entry } from "../../sandbox/files.ts";
import type { Probes } from "../../sandbox/machine.ts";

/** Writes files in order until their volume is out of blocks or inodes, so give it more than can fit. */
export async function fillVolume(probes: Probes, entries: readonly Entry[]): Promise<void> {
  try {
    await probes.install(entries);
  } catch (error) {
    if (!(error instanceof SystemCallFailure && error.code === "ENOSPC")) throw error;
    // The file that was cut short needs its owner and its time as much as the others.
    const last = entries.find(({ path }) => path === error.subject);
    if (last && (await probes.files.stat(last.path)))
      await probes.install([{ ...last, kind: "attributes", content: "" }]);
    return;
  }
  throw new Error(`${entries.length} files did not fill the volume`);
}
