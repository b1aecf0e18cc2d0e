import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { ROOT } from "./commands.mjs";
import { setUp } from "./setup.mjs";
import { FOR_BROWSER, FOR_MACHINES, FOR_PYTHON, FOR_VM } from "./system-packages.mjs";

await setUp({
  ...FOR_MACHINES,
  ...FOR_VM,
  ...FOR_PYTHON,
  ...FOR_BROWSER,
  fakechroot: "/usr/bin/fakechroot",
  git: "/usr/bin/git",
  haproxy: "/usr/sbin/haproxy",
});
const args = process.argv.length > 2 ? process.argv.slice(2) : ["--project", "quick"];
const vitest = [join(ROOT, "node_modules/vitest/vitest.mjs"), "run", ...args];
process.exitCode = spawnSync(process.execPath, vitest, { cwd: ROOT, stdio: "inherit" }).status ?? 1;
