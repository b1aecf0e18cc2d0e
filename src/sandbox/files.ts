import { constants } from "node:fs";
import { getSystemErrorName } from "node:util";
import { MachineFailure, SystemCallFailure } from "./failures.ts";
import { validId } from "./launcher/arguments.ts";
import type { Keeper } from "./launcher/keeper.ts";
import type { Channel } from "./launcher/stream/channel.ts";
import type { Field, Message } from "./launcher/stream/message.ts";

export interface FileStatus {
  readonly type: "file" | "directory" | "link" | "socket" | "other";
  /** The permission bits. */
  readonly mode: number;
  readonly uid: number;
  readonly gid: number;
  readonly size: number;
  /** Equal for two paths only if they are the same file. */
  readonly identity: string;
  /** In seconds since 1970. */
  readonly mtime: number;
}

/** One thing to write. What is left out stays as it is; a new file is root's, with mode 644. */
export interface Entry {
  /** A directory is only made; `attributes` gives it, or any file, its owner, mode and time. */
  readonly kind: "file" | "append" | "directory" | "attributes" | "link" | "absent";
  readonly path: string;
  /** Of a link, its target. */
  readonly content?: string | Uint8Array;
  readonly mode?: number;
  readonly uid?: number;
  readonly gid?: number;
  readonly mtime?: number;
}

const MOST_FILE_BYTES = 1 << 20;
const MOST_DIRECTORY_ENTRIES = 20_000;

/** A machine decides how many processes and descriptors a grader has to go through, and must not exhaust the server. */
const MOST_QUEUED_REQUESTS = 20_000;
const MOST_QUEUED_BYTES = 64 << 20;
const TOO_MUCH = new MachineFailure("there is too much in the machine to inspect");

/** A worker costs memory while it waits, and a fork to replace. */
const LINGER_MS = 250;

/** One worker for a burst of requests, which it answers in order. */
export class FileWorker {
  #channel: Channel | undefined;
  #queued = { requests: 0, bytes: 0 };
  #linger: NodeJS.Timeout | undefined;

  constructor(private readonly keeper: Keeper) {}

  async request(fields: readonly Field[]): Promise<Message> {
    if (!this.#channel?.isOpen) {
      this.#channel = this.keeper.job(["files"]);
      this.#queued = { requests: 0, bytes: 0 };
    }
    const [channel, queued] = [this.#channel, this.#queued];
    channel.send(fields);
    if (++queued.requests > MOST_QUEUED_REQUESTS) channel.close(TOO_MUCH);
    try {
      const reply = await channel.receive().catch((error: Error) => {
        // Requests behind this one failed for the same reason.
        channel.close(error);
        throw error;
      });
      queued.bytes += reply.size;
      if (queued.bytes > MOST_QUEUED_BYTES) channel.close(TOO_MUCH);
      if (reply.verb === "error") throw systemCallFailure(reply.number(), reply.text());
      return reply;
    } finally {
      if (--queued.requests === 0) queued.bytes = 0;
      this.#linger = this.#linger?.refresh() ?? setTimeout(() => this.#retire(), LINGER_MS).unref();
    }
  }

  async install(entries: readonly Entry[]): Promise<void> {
    const fields = entries.flatMap(({ kind, path, mode = -1, uid = -1, gid = -1, mtime = -1, content = "" }) => [
      ...[kind, path, mode, ...[uid, gid].map((id) => (id === -1 ? id : validId(id))), mtime],
      content,
    ]);
    await this.request(["install", ...fields]);
  }

  #retire(): void {
    if (this.#queued.requests === 0) this.#channel?.close();
  }
}

export function systemCallFailure(errno: number, subject: string): SystemCallFailure {
  return new SystemCallFailure(getSystemErrorName(-errno), subject);
}

const TYPES: Partial<Record<number, FileStatus["type"]>> = {
  [constants.S_IFREG]: "file",
  [constants.S_IFDIR]: "directory",
  [constants.S_IFLNK]: "link",
  [constants.S_IFSOCK]: "socket",
};

export const typeOf = (mode: number): FileStatus["type"] => TYPES[mode & constants.S_IFMT] ?? "other";

/** Paths resolve inside the machine. Each method gives undefined for what is not there, and a Refusal for the rest. */
export class Files {
  constructor(
    private readonly worker: FileWorker,
    private readonly view: "root" | "proc" | "image",
  ) {}

  /** Regular files only. */
  async read(path: string, maxBytes = MOST_FILE_BYTES): Promise<Buffer | undefined> {
    return (await this.#ask("read", path, maxBytes))?.bytes();
  }

  async text(path: string, maxBytes?: number): Promise<string | undefined> {
    return (await this.read(path, maxBytes))?.toString();
  }

  async stat(path: string, { follow = true } = {}): Promise<FileStatus | undefined> {
    const reply = await this.#ask("stat", path, Number(follow));
    if (!reply) return undefined;
    const mode = reply.number();
    return {
      type: typeOf(mode),
      mode: mode & 0o7777,
      uid: reply.number(),
      gid: reply.number(),
      size: reply.number(),
      identity: `${reply.text()}:${reply.text()}`,
      mtime: reply.number(),
    };
  }

  async list(path: string): Promise<string[] | undefined> {
    return (await this.#ask("list", path, MOST_DIRECTORY_ENTRIES))?.remainingTexts().sort();
  }

  async readLink(path: string): Promise<string | undefined> {
    return (await this.#ask("readlink", path, 0))?.text();
  }

  async #ask(verb: string, path: string, argument: number): Promise<Message | undefined> {
    try {
      return await this.worker.request([verb, this.view, path, argument]);
    } catch (error) {
      // In /proc, root is refused only PID 1, a program of ours that is about to start, and one that has just ended.
      const isNotTheirs = this.view === "proc" && error instanceof SystemCallFailure && error.code === "EACCES";
      if (isAbsence(error) || isNotTheirs) return undefined;
      throw error;
    }
  }
}

/** ESRCH is how /proc says that the process has just ended. */
export function isAbsence(error: unknown): boolean {
  return error instanceof SystemCallFailure && ["ENOENT", "ENOTDIR", "ESRCH"].includes(error.code);
}
