// A folder of src/ imports only from those listed after it, never from outside src/, and never in a circle.
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, sep } from "node:path";
import { ROOT } from "./commands.mjs";

const LAYERS = [
  "web",
  "cli",
  "api",
  "server",
  "eval",
  "check",
  "inference",
  "client",
  "episode",
  "recorded",
  "tasks/catalogue",
  "tasks/classic",
  "tasks/kit.ts",
  "tasks/site",
  "tasks/incident",
  "tasks",
  "graders",
  "sandbox",
  "protocol",
];
// The triage agent knows Linux and not the tasks, so it reaches none of these, even through another file.
const TRIAGE = join("inference", "triage", sep);
const SPOILERS = ["episode", "recorded", "tasks", "graders"];
const RELATIVE_IMPORT = /(?:\bfrom|\bimport)\s*\(?\s*["'](\.[^"']*)["']/g;

const source = process.argv[2] ?? join(ROOT, "src");
const folderOf = (/** @type {string} */ name) => name.split(sep)[0] ?? "";
const layerOf = (/** @type {string} */ name) => LAYERS.findIndex((layer) => `${name}/`.startsWith(`${layer}/`));

const names = readdirSync(source, { recursive: true, encoding: "utf8" }).filter((name) => name.endsWith(".ts"));
const imports = new Map(
  names.map((name) => {
    const targets = [...readFileSync(join(source, name), "utf8").matchAll(RELATIVE_IMPORT)];
    return [name, targets.map(([, target = ""]) => join(dirname(name), target))];
  }),
);

const problems = [...imports].flatMap(([name, targets]) => {
  if (layerOf(name) < 0) return [`${name} is in no layer`];
  const upward = targets.filter((target) => layerOf(target) < layerOf(name));
  return upward.map((target) => `${name} may not import ${target}`);
});

// The classic families are written as a user's tasks are: with the kit, and nothing else of ours.
const isClassic = (/** @type {string} */ name) => name.startsWith("tasks/classic/");
for (const [name, targets] of imports) {
  const pastKit = isClassic(name) ? targets.filter((target) => !isClassic(target) && target !== "tasks/kit.ts") : [];
  problems.push(...pastKit.map((target) => `${name} may import only the kit, and not ${target}`));
  if (isClassic(name) && /^ *weight: |, weight: /m.test(readFileSync(join(source, name), "utf8")))
    problems.push(`${name} sets a weight, which is for weigh() to do`);
  const below = new Set(targets);
  for (const one of below) for (const target of imports.get(one) ?? []) below.add(target);
  if (below.has(name)) problems.push(`${name} is part of a circle of imports`);
}

const reached = new Set(names.filter((name) => name.startsWith(TRIAGE)));
for (const name of reached) {
  for (const target of imports.get(name) ?? []) {
    if (!SPOILERS.includes(folderOf(target))) reached.add(target);
    else problems.push(`${name} is part of the triage agent, and may not import ${target}`);
  }
}

console.log(problems.length > 0 ? problems.join("\n") : "Every import points down.");
process.exitCode = problems.length > 0 ? 1 : 0;
