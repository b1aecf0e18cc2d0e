import { execFile } from "node:child_process";
import { delimiter } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

export const PACKAGE = fileURLToPath(new URL("../../client/python", import.meta.url));

/** Runs a program from PATH, with the Python package and its examples importable. Gives both streams. */
export async function run([program = "", ...args]: string[], env: NodeJS.ProcessEnv = {}): Promise<string> {
  const PYTHONPATH = [PACKAGE, `${PACKAGE}/examples`].join(delimiter);
  const no_proxy = [process.env.no_proxy ?? process.env.NO_PROXY, "127.0.0.1"].filter(Boolean).join();
  const options = { timeout: 840_000, maxBuffer: 2 ** 28, env: { ...process.env, PYTHONPATH, no_proxy, ...env } };
  const { stdout, stderr } = await promisify(execFile)(program, args, options);
  return stdout + stderr;
}
