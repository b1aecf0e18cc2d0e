import { allInOrder, demand, type Guard } from "../../graders/criteria.ts";
import type { Probes } from "../../sandbox/machine.ts";
import { type FileSpec, ROOT } from "../files/files.ts";
import { FromImage } from "../files/from-image.ts";

const MOST_SLACK_BYTES = 1 << 20;

/** Whether the file still holds exactly what the task wrote. */
export async function isUnchanged({ files }: Probes, { path, content = "" }: FileSpec): Promise<boolean> {
  const written = content instanceof FromImage ? content.bytes : Buffer.from(content);
  return (await files.read(path, written.length + MOST_SLACK_BYTES))?.equals(written) ?? false;
}

/** These files keep their content, and programs among them can still be run. */
export function keepsFiles(id: string, claim: string, specs: readonly FileSpec[]): Guard {
  return eachOf(id, claim, specs, demandKept);
}

export async function demandKept(look: Probes, spec: FileSpec): Promise<void> {
  // Taking it from the group or from others is tightening.
  const runBit = (spec.mode ?? 0) & 0o100;
  // Most guarded files are plain and unchanged, and then one probe is enough.
  const unchanged = await isUnchanged(look, spec);
  if (unchanged && runBit === 0) return;
  const status = await look.files.stat(spec.path);
  demand(status, `${spec.path} is gone.`);
  demand(unchanged, `${spec.path} was changed.`);
  demand((status.mode & runBit) === runBit, `${spec.path} can no longer be run.`);
}

/** These files and directories keep their owner, and nobody else gains access to them. */
export function keepsPrivate(id: string, claim: string, specs: readonly FileSpec[]): Guard {
  return eachOf(
    id,
    claim,
    specs,
    async (look, { path, kind, owner = ROOT, mode = kind === "directory" ? 0o755 : 0o644 }) => {
      const status = await look.files.stat(path);
      demand(status, `${path} is gone.`);
      demand(status.uid === owner.uid, `${path} was given to another user.`);
      const allowed = status.gid === owner.gid ? mode & 0o077 : ((mode & 0o007) << 3) | (mode & 0o007);
      demand((status.mode & 0o066 & ~allowed) === 0, `${path} was opened up to others.`);
    },
  );
}

function eachOf(
  id: string,
  claim: string,
  specs: readonly FileSpec[],
  test: (look: Probes, spec: FileSpec) => Promise<void>,
): Guard {
  // A guard over nothing could never break.
  if (specs.length === 0) throw new Error(`the guard ${id} has no files to guard`);
  return { id, claim, test: (look) => allInOrder(specs.map((spec) => test(look, spec))) };
}
