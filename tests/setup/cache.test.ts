import { spawn } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Cache } from "../../src/sandbox/build/cache.ts";
import { isRunning } from "../support/host-processes.ts";
import { scratchDirectory } from "../support/scratch.ts";

const contents = (directory: string) => readdirSync(directory).filter((name) => !name.endsWith(".lock"));

test("builds once, shows progress, and serves concurrent callers the same entry", async () => {
  const directory = scratchDirectory();
  const lines: string[] = [];
  const build = ["sh", "-c", "echo 'I: working'; echo noise; echo run >>../runs; sleep 0.5; echo whole >result"];
  const entry = () => new Cache(directory, (line) => lines.push(line)).entry("thing", "a thing", build);
  for (const path of [...(await Promise.all([entry(), entry(), entry()])), await entry()]) {
    expect(readFileSync(join(path, "result"), "utf8")).toBe("whole\n");
  }
  expect(readFileSync(join(directory, "runs"), "utf8")).toBe("run\n");
  expect(lines).toContain("  working");
  expect(lines.join()).not.toContain("noise");
});

test("a build that fails says why and leaves nothing", async () => {
  const directory = scratchDirectory();
  const build = ["sh", "-c", "touch half; echo 'E: no mirror' >&2; exit 1"];
  await expect(new Cache(directory).entry("thing", "a thing", build)).rejects.toThrow(/a thing failed:\nE: no mirror/);
  expect(contents(directory)).toEqual([]);
});

test("a build whose caller is killed stops, and the next starts clean", async () => {
  const directory = scratchDirectory();
  const pidFile = join(directory, "thing.partial/pid");
  const script = `const { Cache } = await import(${JSON.stringify(new URL("../../dist/sandbox/build/cache.js", import.meta.url))});
await new Cache(process.argv[1]).entry("thing", "a thing", ["sh", "-c", "echo $$ >new; mv new pid; exec sleep 60"]);`;
  const caller = spawn(process.execPath, ["--input-type=module", "-e", script, directory]);
  onTestFinished(() => void caller.kill("SIGKILL"));
  await expect.poll(() => existsSync(pidFile), { timeout: 30_000 }).toBe(true);
  const builder = Number(readFileSync(pidFile, "utf8"));
  caller.kill("SIGKILL");
  await expect.poll(() => isRunning(builder), { timeout: 30_000 }).toBe(false);

  const cache = new Cache(directory);
  expect(cache.has("thing")).toBe(false);
  expect(readdirSync(await cache.entry("thing", "a thing", ["touch", "result"]))).toEqual([".contents", "result"]);
  expect(contents(directory)).toEqual(["thing"]);
});
