import { readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { fail, ROOT, run } from "./commands.mjs";
import { pythonTool } from "./python-tools.mjs";
import { setUp } from "./setup.mjs";
import { FOR_PYTHON } from "./system-packages.mjs";

await setUp(FOR_PYTHON);
const tool = (/** @type {string} */ name) => join(ROOT, "node_modules/.bin", name);

// Tasks name their programs alike, so mypy takes one folder at a time.
const pythonFiles = readdirSync(join(ROOT, "src"), { recursive: true, encoding: "utf8" }).filter((name) =>
  name.endsWith(".py"),
);
const pythonFolders = [...new Set(pythonFiles.map((name) => join("src", dirname(name))))];

const passed = [
  [tool("biome"), "ci", "--error-on-warnings", "."],
  [tool("tsc"), "--noEmit", "--project", "tsconfig.check.json"],
  [tool("tsc"), "--noEmit", "--project", "tsconfig.browser.json"],
  [process.execPath, "scripts/check-imports.mjs"],
  [...pythonTool("ruff"), "check", "--quiet"],
  ...pythonFolders.map((folder) => [...pythonTool("mypy"), folder]),
  [...pythonTool("mypy"), ...["rootgym", "tests", "examples"].map((folder) => join("client/python", folder))],
].map((command) => run(command));
if (passed.includes(false)) fail("Linting failed.");
