// Ruff and mypy, in a virtual environment of their own.
import { existsSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fail, ROOT, run } from "./commands.mjs";

const TOOLS = ["ruff==0.17.8", "mypy==2.5.0"];
const HOME = join(ROOT, "node_modules/.cache/python-tools");

/** The command that runs one of them. */
export function pythonTool(/** @type {string} */ name) {
  const stamp = join(HOME, TOOLS.join());
  if (!existsSync(stamp)) {
    rmSync(HOME, { recursive: true, force: true });
    const isInstalled =
      run(["python3", "-m", "venv", HOME]) && run([join(HOME, "bin/pip"), "install", "--quiet", ...TOOLS]);
    if (!isInstalled) fail(`${TOOLS.join(" and ")} could not be installed.`);
    writeFileSync(stamp, "");
  }
  return [join(HOME, "bin/python"), "-m", name];
}
