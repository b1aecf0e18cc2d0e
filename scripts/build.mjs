// Compiles src/ into dist/, along with the files that the code reads at run time.
import { createHash } from "node:crypto";
import { chmodSync, cpSync, existsSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fail, ROOT, run } from "./commands.mjs";

const SOURCE = join(ROOT, "src");
const DIST = join(ROOT, "dist");
export const TSC = join(ROOT, "node_modules/typescript/bin/tsc");

export function buildDist() {
  const stamp = sourceHash();
  if (existsSync(join(DIST, ".stamp")) && readFileSync(join(DIST, ".stamp"), "utf8") === stamp) return;
  const [fresh, old] = [`${DIST}.new`, `${DIST}.old`];
  for (const leftover of [fresh, old]) rmSync(leftover, { recursive: true, force: true });
  // Types are the linter's business. A start should not wait for them.
  if (!run([process.execPath, TSC, "--noCheck", "--outDir", fresh])) fail("The source does not compile.");
  cpSync(SOURCE, fresh, { recursive: true, filter: (path) => !path.endsWith(".ts") });
  if (!run([process.execPath, "scripts/bundle.mjs", join(fresh, "web")])) fail("The web console does not compile.");
  chmodSync(join(fresh, "cli/main.js"), 0o755);
  writeFileSync(join(fresh, ".stamp"), stamp);
  if (existsSync(DIST)) renameSync(DIST, old);
  renameSync(fresh, DIST);
  rmSync(old, { recursive: true, force: true });
}

function sourceHash() {
  const hash = createHash("sha256");
  // The console's bundle holds packages.
  for (const name of ["tsconfig.json", "package-lock.json"]) hash.update(readFileSync(join(ROOT, name)));
  const visit = (/** @type {string} */ directory) => {
    for (const entry of readdirSync(directory, { withFileTypes: true })) {
      const path = join(directory, entry.name);
      if (entry.isDirectory()) visit(path);
      else hash.update(`${path.slice(SOURCE.length)}\0`).update(readFileSync(path));
    }
  };
  visit(SOURCE);
  return hash.digest("hex");
}
