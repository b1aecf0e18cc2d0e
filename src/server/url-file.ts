import { randomUUID } from "node:crypto";
import { access, constants, lstat, readFile, rename, rm, writeFile } from "node:fs/promises";
import { hostname } from "node:os";
import { dirname } from "node:path";
import { messageOf } from "../protocol/errors.ts";

const EVERY_ADDRESS = ["0.0.0.0", "[::]"];

/** Tells other programs where the server is. While the file exists, it is whole and the server has been listening. */
export class UrlFile {
  #written: string | undefined;

  private constructor(private readonly path: string) {}

  /** Fails before the slow part of a start, and removes what a killed server left, which would mislead meanwhile. */
  static async claim(path: string): Promise<UrlFile> {
    await explained(path, async () => {
      if (path === "") throw new Error("the path is empty");
      await access(dirname(path), constants.W_OK);
      const existing = await lstat(path).catch(() => undefined);
      if (existing && !existing.isFile()) throw new Error("it exists, and is not a regular file");
      await rm(path, { force: true });
    });
    return new UrlFile(path);
  }

  async write(url: string): Promise<void> {
    const text = `${reachable(url)}\n`;
    const draft = `${this.path}.${randomUUID()}`;
    await explained(this.path, async () => {
      try {
        await writeFile(draft, text, { flag: "wx" });
        await rename(draft, this.path);
      } finally {
        await rm(draft, { force: true });
      }
    });
    this.#written = text;
  }

  /** Leaves a file that a later server has taken over. */
  async remove(): Promise<void> {
    const text = await readFile(this.path, "utf8").catch(() => "");
    if (text === this.#written) await rm(this.path, { force: true });
  }
}

/** To a reader on another node, "every address" would mean its own. */
function reachable(url: string): string {
  const { hostname: host, port } = new URL(url);
  return EVERY_ADDRESS.includes(host) ? `http://${hostname()}:${port || 80}` : url;
}

function explained(path: string, work: () => Promise<void>): Promise<void> {
  return work().catch((error: unknown) => {
    throw new Error(`--url-file: cannot write ${path}: ${messageOf(error)}`);
  });
}
