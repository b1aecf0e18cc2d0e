// The CLI of a checkout: sets up whatever is missing, then runs the command in this process.
import { FOR_MACHINES, setUp } from "./setup.mjs";

const args = process.argv.slice(2);
const startsNoMachine =
  ["tasks", "doctor", "help", undefined].includes(args[0]) || args.some((arg) => /^(--url(=|$)|--help$|-h$)/.test(arg));

await setUp(startsNoMachine ? {} : FOR_MACHINES);
await import(new URL("../dist/cli/main.js", import.meta.url).href);
