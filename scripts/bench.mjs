import { join } from "node:path";
import { ROOT } from "./commands.mjs";
import { setUp } from "./setup.mjs";
import { FOR_MACHINES, FOR_PYTHON, FOR_VM } from "./system-packages.mjs";

await setUp({
  ...FOR_MACHINES,
  ...FOR_VM,
  ...FOR_PYTHON,
  runc: "/usr/sbin/runc",
  "systemd-container": "/usr/bin/systemd-nspawn",
});
// Node 20 cannot run TypeScript by itself. Only the benchmark's clients run this way; the server runs from dist/.
const { runnerImport } = await import("vite");
await runnerImport(join(ROOT, "bench/main.ts"));
