// The CLI of a checkout: sets up whatever is missing, then runs the command in this process.
import { existsSync, readFileSync } from "node:fs";
import { release } from "node:os";
import { setUp } from "./setup.mjs";
import { FOR_MACHINES, FOR_VM } from "./system-packages.mjs";

const CAP_SYS_ADMIN = 1n << 21n;
/** For the native sandbox. Ubuntu 22.04 comes with 5.15. */
const LEAST_KERNEL = "5.19";

const args = process.argv.slice(2);
const has = (/** @type {RegExp} */ flag) => args.some((arg) => flag.test(arg));

/** Only a guess, to choose packages by. If it is wrong, the CLI names the package that it lacks. */
function mayNeedVm() {
  if (args[0] === "build" || has(/^(--sandbox=)?vm$|^--public$/) || !existsSync("/proc/self/status")) return true;
  if (release().localeCompare(LEAST_KERNEL, "en", { numeric: true }) < 0) return true;
  const capabilities = /^CapEff:\s*(\w+)/m.exec(readFileSync("/proc/self/status", "utf8"))?.[1] ?? "0";
  return !(BigInt(`0x${capabilities}`) & CAP_SYS_ADMIN);
}

const startsNoMachine =
  ["tasks", "report", "new-task", "doctor", "help", "--version", undefined].includes(args[0]) ||
  has(/^(--url(=|$)|--help$|-h$)/);
if (startsNoMachine) await setUp({}, { wantsTerminal: false });
else await setUp({ ...FOR_MACHINES, ...(mayNeedVm() && FOR_VM) });
// npm runs scripts in the checkout, but paths are typed where the user stands.
if (process.env.npm_lifecycle_event === "rootgym" && process.env.INIT_CWD) process.chdir(process.env.INIT_CWD);
await import(new URL("../dist/cli/main.js", import.meta.url).href);
