import { readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { Cache } from "../../src/sandbox/build/cache.ts";
import { guestFiles } from "../../src/sandbox/build/guest.ts";
import { Image } from "../../src/sandbox/build/image.ts";
import { initEntry } from "../../src/sandbox/build/init-binary.ts";
import { openGym } from "../support/gym.ts";
import { CAN_RUN_NATIVE } from "../support/privileges.ts";
import { scratchDirectory } from "../support/scratch.ts";
import { INCIDENT, REPAIR } from "../support/server.ts";

const cache = new Cache();
beforeAll(async () => {
  await guestFiles(cache, new Image());
});

test.runIf(CAN_RUN_NATIVE)(
  "native plays from a container's cache, which has only the disk, and builds nothing",
  async () => {
    const cacheDir = scratchDirectory();
    const shipped = [new Image().entry("disk"), initEntry()];
    for (const entry of shipped) symlinkSync(join(cache.directory, entry), join(cacheDir, entry));
    const gym = await openGym({ sandbox: "native", cacheDir, progress: (line) => expect.unreachable(line) });
    onTestFinished(() => gym.close());

    const episode = gym.episode();
    await episode.reset(INCIDENT);
    for (const command of REPAIR) await episode.step({ command });
    expect((await episode.step({ command: "submit" })).reward).toBe(1);
    expect(readdirSync(cacheDir)).toEqual(shipped);
  },
);
