import { execFileSync } from "node:child_process";
import { cpSync, readdirSync, symlinkSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { diagnose } from "../../src/sandbox/backends/diagnose.ts";
import { openSandbox } from "../../src/sandbox/backends/open.ts";
import { Cache } from "../../src/sandbox/build/cache.ts";
import { Image } from "../../src/sandbox/build/image.ts";
import { initBinary, initEntry } from "../../src/sandbox/build/init-binary.ts";
import { openGym } from "../support/gym.ts";
import { CAN_RUN_NATIVE } from "../support/privileges.ts";
import { scratchDirectory } from "../support/scratch.ts";

const SMALL = "mkdir tree; echo client >tree/ssh; ln -s ssh tree/link; touch -d 2020-01-01 tree/ssh";
const LARGE = `${SMALL}; truncate -s 40M disk`;
const REWRITE = "echo CLIENT >tree/ssh";
const BACKDATED = `${REWRITE}; touch -d 2020-01-01 tree/ssh`;

async function damaged(recipe: string, damage: string) {
  const directory = scratchDirectory();
  const open = (cache = new Cache(directory)) => cache.entry("thing", "a thing", ["sh", "-c", recipe]);
  execFileSync("sh", ["-c", damage], { cwd: await open() });
  return { open, openThoroughly: () => open(new Cache(directory).thoroughly()) };
}

test.each([
  ["truncate -s 2 tree/ssh", "tree/ssh has 2 bytes, and was built with 7"],
  ["rm tree/ssh", "tree/ssh is missing"],
  ["rm disk; mkdir disk", "disk is another kind of file"],
  ["chmod u+s tree/ssh", "tree/ssh has another owner or mode"],
  [`${REWRITE}; touch -d tomorrow tree/ssh`, "tree/ssh has changed"],
  ["truncate -s 20 .contents", ".contents is cut short"],
])("opening finds: %s", async (damage, finding) => {
  await expect((await damaged(LARGE, damage)).open()).rejects.toThrow(`/thing is damaged: ${finding}. Delete`);
});

test("a change that keeps its size and its time is found in a small entry, and otherwise by a thorough look", async () => {
  await expect((await damaged(SMALL, BACKDATED)).open()).rejects.toThrow("tree/ssh has changed");
  const { open, openThoroughly } = await damaged(LARGE, BACKDATED);
  await open();
  await expect(openThoroughly()).rejects.toThrow("tree/ssh has changed");
  await expect((await damaged(LARGE, "ln -sfn scp tree/link")).openThoroughly()).rejects.toThrow("link has changed");
});

test("new times and a read-only disk are no damage", async () => {
  const { openThoroughly } = await damaged(LARGE, "touch -d tomorrow disk tree/ssh; chmod a-w disk");
  await expect(openThoroughly()).resolves.toMatch(/thing$/);
});

describe.runIf(CAN_RUN_NATIVE)("a real cache", () => {
  const [usual, image] = [new Cache(), new Image()];

  /** What is borrowed is the usual cache's own, and must not be touched. */
  function cacheWith(borrowed: string): Cache {
    const cache = new Cache(scratchDirectory());
    symlinkSync(join(usual.directory, borrowed), join(cache.directory, borrowed));
    return cache;
  }

  async function expectRefused({ directory: cacheDir }: Cache, words: string): Promise<void> {
    await expect(openSandbox({ cacheDir })).rejects.toThrow(new RegExp(`^The cache's entry ${cacheDir}/${words}`));
    const fails = { subject: "cache", verdict: "fails", detail: expect.stringMatching(words) };
    expect((await diagnose({ cacheDir }))[0]).toEqual(fails);
  }

  test("with a truncated launcher is refused, and no other sandbox is tried", async () => {
    const cache = cacheWith(image.entry(image.formForNative(usual)));
    truncateSync(await initBinary(cache), 1000);
    await expectRefused(cache, "init-\\w+ is damaged: rootgym-init has 1000 bytes");
  });

  test("with a truncated ssh client is refused", { timeout: 300_000 }, async () => {
    const cache = cacheWith(image.entry("archive"));
    const tree = await image.as("tree", cache);
    await cache.verify(image.entry("tree"), true);
    truncateSync(join(tree, "usr/bin/ssh"), 1000);
    await expectRefused(cache, "tree-\\w+ is damaged: rootfs/usr/bin/ssh has 1000 bytes");
  });

  test("with a damaged image for systemd is found by doctor", async () => {
    const cache = cacheWith(image.entry(image.formForNative(usual)));
    symlinkSync(join(usual.directory, initEntry()), join(cache.directory, initEntry()));
    const entry = await cache.entry(image.withSystemd().entry("tree"), "a stand-in", ["sh", "-c", SMALL]);
    truncateSync(join(entry, "tree/ssh"), 2);
    expect(await diagnose({ cacheDir: cache.directory })).toEqual([
      { subject: "cache", verdict: "fails", detail: expect.stringContaining(`${entry} is damaged`) },
    ]);
  });

  test("with no record works and is left as it is, and doctor says that it is unchecked", async () => {
    const { directory: cacheDir } = cacheWith(image.entry(image.formForNative(usual)));
    const entry = join(cacheDir, initEntry());
    cpSync(await initBinary(usual), join(entry, "rootgym-init"));
    await (await openGym({ cacheDir })).close();
    expect(await diagnose({ cacheDir })).toMatchObject([
      { subject: "native", verdict: "works" },
      { subject: "cache", verdict: "untried", detail: expect.stringContaining(initEntry()) },
    ]);
    expect(readdirSync(entry)).toEqual(["rootgym-init"]);
  });
});
