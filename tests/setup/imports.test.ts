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
  ["inference/triage/a.ts", 'import type { X } from "../../tasks/x.ts";', 1],
  ["elsewhere/a.ts", "", 1],
  ["tasks/incident/a.ts", 'import "../catalogue/x.ts";', 1],
  ["tasks/classic/a/b.ts", 'import * as kit from "../../kit.ts";', 0],
  ["tasks/classic/a/b.ts", 'import { x } from "../../../graders/x.ts";', 1],
  ["tasks/classic/a/b.ts", "const check = { id, weight: 0.4 };", 1],
])("the import check, on %s holding %s", (name, code, status) => {
  expect(statusOf({ [name]: code })).toBe(status);
});

test("the triage agent may not reach the tasks, even through another file", () => {
  const files = { "inference/triage/a.ts": 'import "../b.ts";', "inference/c.ts": 'import "../tasks/x.ts";' };
  expect(statusOf({ ...files, "inference/b.ts": "" })).toBe(0);
  expect(statusOf({ ...files, "inference/b.ts": 'import "./c.ts";' })).toBe(1);
});

test("imports may not go round in a circle", () => {
  const files = { "sandbox/a.ts": 'import "./b.ts";', "sandbox/b.ts": 'import type { C } from "./c.ts";' };
  expect(statusOf({ ...files, "sandbox/c.ts": "" })).toBe(0);
  expect(statusOf({ ...files, "sandbox/c.ts": 'import "./a.ts";' })).toBe(1);
});

function statusOf(files: Record<string, string>): number | null {
  const source = scratchDirectory();
  for (const [name, code] of Object.entries(files)) {
    mkdirSync(dirname(join(source, name)), { recursive: true });
    writeFileSync(join(source, name), code);
  }
  return spawnSync(process.execPath, ["scripts/check-imports.mjs", source]).status;
}
