import { join } from "node:path";
import { fail, ROOT, run } from "./commands.mjs";
import { setUp } from "./setup.mjs";

await setUp({});
const tool = (/** @type {string} */ name) => join(ROOT, "node_modules/.bin", name);
const passed = [
  [tool("biome"), "ci", "--error-on-warnings", "."],
  [tool("tsc"), "--noEmit", "--project", "tsconfig.check.json"],
  [process.execPath, "scripts/check-imports.mjs"],
].map((command) => run(command));
if (passed.includes(false)) fail("Linting failed.");
