import { spawnSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { scratchDirectory } from "../support/scratch.ts";

test.each([
  ["tasks/a/b.ts", 'import { x } from "../../sandbox/x.ts";', 0],
  ["sandbox/a.ts", 'import type { X } from "../tasks/x.ts";', 1],
  ["protocol/a.ts", 'await import("../cli/x.ts");', 1],
  ["cli/a.ts", 'export { x } from "../../tests/x.ts";', 1],
  ["elsewhere/a.ts", "", 1],
])("the import check, on %s holding %s", (name, code, status) => {
  const source = scratchDirectory();
  mkdirSync(dirname(join(source, name)), { recursive: true });
  writeFileSync(join(source, name), code);
  expect(spawnSync(process.execPath, ["scripts/check-imports.mjs", source]).status).toBe(status);
});
