import { spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { accessSync, constants, existsSync, mkdirSync, readdirSync, readFileSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { BuildFailure } from "../failures.ts";
import { damageIn, hasRecord } from "./cache-record.ts";
import { lackFor, type Needs } from "./needs.ts";

const BUILD_ONCE = fileURLToPath(new URL("build-once.sh", import.meta.url));
const BUILD_TIMEOUT_MS = 60 * 60_000;
const LINES_IN_ERROR = 15;

/** The convention of mmdebstrap, which our own scripts follow. */
const PROGRESS_LINE = /^I: /;

export class NotBuilt extends Error {
  constructor(
    entry: string,
    readonly needs: Needs,
  ) {
    super(entry);
  }
}

/** Machines from it would be scored for faults that no agent made. */
export class DamagedCache extends BuildFailure {
  constructor(entry: string, damage: string) {
    super(
      `The cache's entry ${entry} is damaged: ${damage}. Delete that directory while no server is running, and the next start or \`rootgym build\` makes it again.`,
    );
  }
}

type Command = readonly string[];

/** Things that are slow to build, each under a name that holds the hash of its recipe. */
export class Cache {
  readonly directory: string;
  /** The entries that were asked for and could not be checked. */
  readonly unrecorded = new Set<string>();
  #mayBuild = true;
  #isThorough = false;

  constructor(
    directory = process.env.ROOTGYM_CACHE_DIR ||
      join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "rootgym"),
    private readonly progress: (line: string) => void = () => {},
  ) {
    this.directory = resolve(directory);
  }

  /** From now on a missing entry is a NotBuilt. */
  withoutBuilding(): this {
    this.#mayBuild = false;
    return this;
  }

  /** From now on every byte of an entry is checked, which takes seconds. */
  thoroughly(): this {
    this.#isThorough = true;
    return this;
  }

  /** Throws a DamagedCache unless the entry is as it was built. */
  async verify(name: string, isThorough = this.#isThorough): Promise<void> {
    const path = join(this.directory, name);
    if (!hasRecord(path)) this.unrecorded.add(name);
    const damage = await damageIn(path, isThorough);
    if (damage) throw new DamagedCache(path, damage);
  }

  has(name: string): boolean {
    return existsSync(join(this.directory, name));
  }

  /** Makes the directory if it can. */
  isWritable(): boolean {
    try {
      mkdirSync(this.directory, { recursive: true });
      accessSync(this.directory, constants.W_OK);
      return true;
    } catch {
      return false;
    }
  }

  /** The entry's directory. If it is missing, the recipe is run in an empty directory, which then becomes the entry. */
  async entry(
    name: string,
    what: string,
    recipe: Command | (() => Promise<Command>),
    needs: Needs = {},
  ): Promise<string> {
    const path = join(this.directory, name);
    if (this.has(name)) return this.verify(name).then(() => path);
    if (!this.#mayBuild) throw new NotBuilt(name, needs);
    const lack = lackFor(needs);
    if (lack) throw new BuildFailure(`Building ${what} needs: ${lack}`);
    if (!this.isWritable())
      throw new BuildFailure(`${what} is not in ${this.directory}, which cannot be written. Give another --cache-dir.`);
    const command = typeof recipe === "function" ? await recipe() : recipe;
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
    if (!this.has(name)) throw new BuildFailure(`Building ${what} failed:\n${lastLines.join("\n")}`);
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
