// A report over 10,000 episodes, opened in a real browser.
import { mkdtempSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterAll, beforeAll, expect, test } from "vitest";
import { HOSTILE, runOf, type Sketch, store } from "../eval/runs.ts";
import { run } from "./programs.ts";

const [FAMILIES, SEEDS, ATTEMPTS] = [50, 25, 4];
const QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"];

let folder: string;
let page: string;

function sketches(skill: number): Sketch[] {
  return Array.from({ length: FAMILIES * SEEDS * ATTEMPTS }, (_, at) => ({
    task: `family-${at % FAMILIES}`,
    seed: Math.floor(at / FAMILIES) % SEEDS,
    attempt: 1 + Math.floor(at / FAMILIES / SEEDS),
    score: at % 97 === 96 ? null : Number((at * 37) % 101 < skill + (at % FAMILIES)),
    steps: 12,
    why: HOSTILE,
  }));
}

beforeAll(async () => {
  folder = mkdtempSync(join(tmpdir(), "rootgym-report-"));
  page = join(folder, "report.html");
  const text = `${HOSTILE}\n${"a line of output\n".repeat(8)}`;
  const runs = [10, 40].map((skill) =>
    store(runOf(`${skill} ${HOSTILE}`, sketches(skill)), join(folder, `${skill}`), text),
  );
  const began = performance.now();
  await run([process.execPath, "dist/cli/main.js", "report", ...runs, "--out", page]);
  console.log(`The report took ${Math.round(performance.now() - began)} ms, and is ${statSync(page).size} bytes.`);
});
afterAll(() => rmSync(folder, { recursive: true, force: true }));

test("Chromium lists the episodes and opens a transcript, in which hostile text is only text", async () => {
  const asRoot = process.getuid?.() === 0 ? ["--no-sandbox"] : [];
  const flags = ["--headless", "--disable-gpu", ...QUIET, ...asRoot, `--user-data-dir=${join(folder, "profile")}`];
  const began = performance.now();
  const dom = await run(["chromium", ...flags, "--dump-dom", `${pathToFileURL(page)}#1/0-episode`]);
  console.log(`Chromium took ${Math.round(performance.now() - began)} ms to start, load and print it.`);

  expect(/<output>(.*?)</.exec(dom)?.[1]).toBe("1 to 25 of 10000");
  const dialog = /<dialog[^>]* open.*?<\/dialog>/s.exec(dom)?.[0];
  expect(dialog).toContain("step 12");
  expect(dialog).toContain('&lt;img src=x onerror="document.title=1"&gt;');
  expect(/<title>(.{15})/.exec(dom)?.[1]).toBe("rootgym report:");
  expect(dom.includes("<img")).toBe(false);
});
