// A folder of src/ imports only from those listed after it, and never from outside src/.
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, relative, sep } from "node:path";
import { ROOT } from "./commands.mjs";

const LAYERS = [
  "cli",
  "api",
  "server",
  "eval",
  "check",
  "inference",
  "client",
  "episode",
  "tasks",
  "graders",
  "sandbox",
  "protocol",
];
const RELATIVE_IMPORT = /(?:\bfrom|\bimport)\s*\(?\s*["'](\.[^"']*)["']/g;

const source = process.argv[2] ?? join(ROOT, "src");
const layerOf = (/** @type {string} */ path) => LAYERS.indexOf(relative(source, path).split(sep)[0] ?? "");

const problems = readdirSync(source, { recursive: true, encoding: "utf8" })
  .filter((name) => name.endsWith(".ts"))
  .flatMap((name) => {
    const path = join(source, name);
    if (layerOf(path) < 0) return [`${name} is in no layer`];
    const targets = [...readFileSync(path, "utf8").matchAll(RELATIVE_IMPORT)].map(([, target = ""]) => target);
    const upward = targets.filter((target) => layerOf(join(dirname(path), target)) < layerOf(path));
    return upward.map((target) => `${name} may not import ${target}`);
  });

console.log(problems.length > 0 ? problems.join("\n") : "Every import points down.");
process.exitCode = problems.length > 0 ? 1 : 0;
