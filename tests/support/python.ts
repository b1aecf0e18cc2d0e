import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, mkdtemp, readdir, rename, rm, stat } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

const run = promisify(execFile);

const CACHE = fileURLToPath(new URL("../../node_modules/.cache/python", import.meta.url));
const INSTALL_TIMEOUT_MS = 9 * 60_000;
const RUN_TIMEOUT_MS = 110_000;
/** An unpinned requirement must follow new releases, so an environment is made afresh each week. */
const WEEK_MS = 7 * 24 * 3600_000;

/** Runs the environment's interpreter and gives its stdout. A failure rejects with both streams. */
export type Python = (...args: string[]) => Promise<string>;

export async function pythonWith(requirement: string): Promise<Python> {
  const interpreter = await virtualEnvironment(requirement);
  return (...args) => output(interpreter, args);
}

/** The interpreter of a virtual environment that holds `requirement`, made on first use. */
export async function virtualEnvironment(requirement: string): Promise<string> {
  const interpreter = (await output("python3", ["-c", "import sys; print(sys.executable, sys.version)"])).trim();
  const key = [requirement, interpreter, Math.floor(Date.now() / WEEK_MS)].join("\n");
  const home = join(CACHE, createHash("sha256").update(key).digest("hex").slice(0, 16));
  if (!existsSync(home)) await install(requirement, home);
  return join(home, "bin/python");
}

/** Builds aside and renames, so that an interrupted or concurrent install leaves nothing half made under `home`. */
async function install(requirement: string, home: string): Promise<void> {
  await mkdir(CACHE, { recursive: true });
  await removeOld();
  // The rename breaks the scripts in bin/, but not `python -m`.
  const draft = await mkdtemp(join(CACHE, "draft-"));
  try {
    await output("python3", ["-m", "venv", draft]);
    await output(
      join(draft, "bin/python"),
      ["-m", "pip", "install", "--quiet", "--no-compile", requirement],
      INSTALL_TIMEOUT_MS,
    );
    await rename(draft, home);
  } catch (error) {
    if (!existsSync(home)) throw error;
  } finally {
    await rm(draft, { recursive: true, force: true });
  }
}

async function removeOld(): Promise<void> {
  for (const name of await readdir(CACHE)) {
    const path = join(CACHE, name);
    const made = (await stat(path).catch(() => undefined))?.mtimeMs ?? Date.now();
    const lifeMs = name.startsWith("draft-") ? 2 * INSTALL_TIMEOUT_MS : 2 * WEEK_MS;
    if (Date.now() - made > lifeMs) await rm(path, { recursive: true, force: true });
  }
}

async function output(program: string, args: string[], timeout = RUN_TIMEOUT_MS): Promise<string> {
  // Test traffic stays on loopback, whatever proxy is set.
  const env = {
    ...process.env,
    no_proxy: [process.env.no_proxy ?? process.env.NO_PROXY, "127.0.0.1"].filter(Boolean).join(),
  };
  try {
    return (await run(program, args, { timeout, env })).stdout;
  } catch (error) {
    const { message, stdout = "" } = error as Error & { stdout?: string };
    throw new Error(`${message}\n${stdout}`);
  }
}
