import { spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { HostFailure } from "./failures.ts";

const BUILD_ONCE = fileURLToPath(new URL("build-once.sh", import.meta.url));
const BUILD_TIMEOUT_MS = 60 * 60_000;
const LINES_IN_ERROR = 15;

/** The convention of mmdebstrap, which our own scripts follow. */
const PROGRESS_LINE = /^I: /;

/** Things that are slow to build, each under a name that holds the hash of its recipe. */
export class Cache {
  readonly directory: string;

  constructor(
    directory = process.env.ROOTGYM_CACHE_DIR ||
      join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "rootgym"),
    private readonly progress: (line: string) => void = () => {},
  ) {
    this.directory = resolve(directory);
  }

  has(name: string): boolean {
    return existsSync(join(this.directory, name));
  }

  /** The entry's directory. If it is missing, `command` is run in an empty directory, which then becomes the entry. */
  async entry(name: string, what: string, command: readonly string[]): Promise<string> {
    const path = join(this.directory, name);
    if (this.has(name)) return path;
    mkdirSync(this.directory, { recursive: true });
    this.progress(`Building ${what} in ${this.directory}`);

    const builder = spawn("sh", [BUILD_ONCE, path, ...command], { timeout: BUILD_TIMEOUT_MS, detached: true });
    const lastLines: string[] = [];
    for (const input of [builder.stdout, builder.stderr]) {
      createInterface({ input }).on("line", (line) => {
        if (lastLines.push(line) > LINES_IN_ERROR) lastLines.shift();
        if (PROGRESS_LINE.test(line)) this.progress(`  ${line.replace(PROGRESS_LINE, "")}`);
      });
    }
    await new Promise((done, fail) => builder.on("close", done).on("error", fail));
    if (!this.has(name)) throw new HostFailure(`Building ${what} failed:\n${lastLines.join("\n")}`);
    return path;
  }
}

/** Of the names and contents of all files in a directory, and of the processor they are built for. */
export function recipeHash(directory: string): string {
  const hash = createHash("sha256").update(process.arch);
  for (const name of readdirSync(directory, { recursive: true, encoding: "utf8" }).sort()) {
    const path = join(directory, name);
    if (statSync(path).isFile()) hash.update(`${name}\0`).update(readFileSync(path)).update("\0");
  }
  return hash.digest("hex").slice(0, 16);
}
