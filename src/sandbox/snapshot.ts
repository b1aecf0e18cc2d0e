import { setImmediate as nextTurn } from "node:timers/promises";
import { type FileStatus, typeOf } from "./files.ts";
import type { Message } from "./launcher/stream/message.ts";

export interface Inode extends Pick<FileStatus, "type" | "mode" | "uid" | "gid" | "size"> {
  readonly hasCapability?: boolean;
  readonly hasAcl?: boolean;
}

/** A path that may differ from the image's. Below one that is absent, all else is too. */
export interface Written {
  readonly now: Inode | undefined;
  readonly image: Inode | undefined;
  readonly hasImagesContent: boolean;
  readonly isOnVolume: boolean;
  /** Its number, which a file keeps when it is moved. */
  readonly inode: number;
  /** When it was last changed in any way. A machine cannot set this. */
  readonly changedUs: number;
  /** Only if it was asked for, and the file is small enough. */
  readonly content: Buffer | undefined;
}

/** By path, parents first. */
export type Snapshot = ReadonlyMap<string, Written>;

/** As in init/job-snapshot.c. */
const FLAGS = { capability: 1, acl: 2, imagesContent: 4 };
const STATUS_BYTES = 40;
const RECORDS_PER_TURN = 1000;

function inodeAt(record: Buffer, at: number): Inode | undefined {
  const [mode, flags] = [record.readUInt32LE(at), record.readUInt32LE(at + 12)];
  if (mode === 0) return undefined;
  return {
    type: typeOf(mode),
    mode: mode & 0o7777,
    uid: record.readUInt32LE(at + 4),
    gid: record.readUInt32LE(at + 8),
    size: record.readDoubleLE(at + 16),
    hasCapability: (flags & FLAGS.capability) !== 0,
    hasAcl: (flags & FLAGS.acl) !== 0,
  };
}

/** The reply has the upper layer's tree, and then each volume's. */
export async function parseSnapshot(reply: Message, volumes: readonly string[]): Promise<Snapshot> {
  const snapshot = new Map<string, Written>();
  const line: string[] = [];
  let tree = -1;
  for (let count = 1; reply.hasMore; count++) {
    if (count % RECORDS_PER_TURN === 0) await nextTurn();
    const [record, name, content] = [reply.bytes(), reply.text(), reply.bytes()];
    const depth = record.readUInt32LE(2 * STATUS_BYTES);
    if (depth === 0) tree += 1;
    line[depth] = depth === 0 ? (volumes[tree - 1] ?? "") : `${line[depth - 1]}/${name}`;
    const now = inodeAt(record, 0);
    snapshot.set(line[depth] || "/", {
      now,
      image: inodeAt(record, STATUS_BYTES),
      hasImagesContent: (record.readUInt32LE(12) & FLAGS.imagesContent) !== 0,
      isOnVolume: tree > 0,
      inode: record.readDoubleLE(24),
      changedUs: record.readDoubleLE(32),
      content: content.length === now?.size ? content : undefined,
    });
  }
  return snapshot;
}
