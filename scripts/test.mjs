import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { ROOT } from "./commands.mjs";
import { FOR_MACHINES, FOR_PYTHON, FOR_VM, setUp } from "./setup.mjs";

await setUp({ ...FOR_MACHINES, ...FOR_VM, ...FOR_PYTHON });
const vitest = [join(ROOT, "node_modules/vitest/vitest.mjs"), "run", ...process.argv.slice(2)];
process.exitCode = spawnSync(process.execPath, vitest, { cwd: ROOT, stdio: "inherit" }).status ?? 1;
