import { execFile, execFileSync } from "node:child_process";
import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";

/** Rejects with both streams if the program fails. */
export async function run(argv: string[], cwd: string, env: NodeJS.ProcessEnv = {}) {
  const [program = "", ...args] = argv;
  try {
    return await promisify(execFile)(program, args, { cwd, env: { ...process.env, ...env } });
  } catch (error) {
    const { message, stdout = "" } = error as Error & { stdout?: string };
    throw new Error(`${message}\n${stdout}`);
  }
}

/** A directory that, as the whole PATH, leaves a system with only these programs. */
export function pathWithOnly(parent: string, programs: string[]): string {
  const directory = join(parent, "bin");
  mkdirSync(directory);
  for (const name of programs) {
    const path = execFileSync("sh", ["-c", `command -v ${name}`], { encoding: "utf8" }).trim();
    symlinkSync(path, join(directory, name));
  }
  return directory;
}

/** NODE_OPTIONS that run this code before any program's own. */
export function preloading(code: string): string {
  return `--import=data:text/javascript,${encodeURIComponent(code)}`;
}
