// Writes the folder that is pushed to a Hugging Face Space: the Dockerfile's sources, and what this folder adds.
import { appendFileSync, cpSync, existsSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { basename, join, relative, resolve, sep } from "node:path";
import { fail, ROOT } from "../../scripts/commands.mjs";

const part = (/** @type {string} */ name) => readFileSync(new URL(name, import.meta.url), "utf8");

const rules = readFileSync(join(ROOT, ".dockerignore"), "utf8").split(/\r?\n/);
const named = (/** @type {string} */ mark) => rules.flatMap((r) => (r.startsWith(mark) ? [r.slice(mark.length)] : []));
const sources = [...named("!"), "Dockerfile", ".dockerignore", "openenv.yaml"];
const leftOut = named("**/");

function chooseTarget() {
  const [given, ...extra] = process.argv.slice(2);
  if (!given || given.startsWith("-") || extra.length > 0) fail("Usage: npm run space -- <new or empty directory>");
  // npm runs scripts in the checkout, wherever the user is.
  const isUnderNpm = process.env.npm_lifecycle_event === "space";
  const target = resolve((isUnderNpm && process.env.INIT_CWD) || ".", given);
  if (existsSync(target)) {
    if (!statSync(target).isDirectory()) fail(`${target} is not a directory.`);
    if (readdirSync(target).length > 0) fail(`${target} is not empty. Name a new directory.`);
  }
  const [top = ""] = relative(ROOT, target).split(sep);
  if (sources.includes(top)) fail(`${target} is inside ${top}, which is itself copied. Name another directory.`);
  return target;
}

/** @param {string} target */
function writeSpace(target) {
  const filter = (/** @type {string} */ path) => !leftOut.includes(basename(path));
  for (const name of sources) cpSync(join(ROOT, name), join(target, name), { recursive: true, filter });
  writeFileSync(join(target, "README.md"), `---\n${part("settings.yaml")}---\n\n${part("about.md")}`);
  appendFileSync(join(target, "Dockerfile"), `\n${part("command.dockerfile")}`);
}

try {
  const target = chooseTarget();
  writeSpace(target);
  console.log(`The Space is in ${target}. docs/guides/host-a-space.md says how to push it.`);
} catch (error) {
  fail(`Cannot write the Space: ${error instanceof Error ? error.message : error}`);
}
