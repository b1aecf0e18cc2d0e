// Bundles the web console with the packages that it uses, so that a page loads nothing from elsewhere.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "rolldown";
import { fail, ROOT } from "./commands.mjs";

const SOURCE = join(ROOT, "src/web");
const SHEETS = ["base", "parts", "play", "watch", "review", "records", "map"];
const BUNDLED = ["@xterm/xterm", "@xterm/addon-fit", "zod"];

const target = process.argv[2] ?? fail("Name the directory to write to.");
const installed = (/** @type {string[]} */ ...path) => readFileSync(join(ROOT, "node_modules", ...path), "utf8");

await build({ input: join(SOURCE, "main.ts"), platform: "browser", output: { dir: target, minify: true } });
const sheets = SHEETS.map((name) => readFileSync(join(SOURCE, `styles/${name}.css`), "utf8"));
writeFileSync(join(target, "main.css"), [installed("@xterm/xterm/css/xterm.css"), ...sheets].join("\n"));
const licences = BUNDLED.map((name) => `${name}\n\n${installed(name, "LICENSE")}`);
writeFileSync(join(target, "licences.txt"), licences.join("\n\n"));
