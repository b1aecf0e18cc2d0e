// Other people's hosts, imitated in private mount namespaces.
import { chmodSync, readdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { QEMU } from "../../src/sandbox/backends/qemu.ts";
import { Cache } from "../../src/sandbox/build/cache.ts";
import { fetchingDebian } from "../../src/sandbox/build/debian.ts";
import { Image } from "../../src/sandbox/build/image.ts";
import { pathWithOnly, run } from "../package/programs.ts";
import { CAN_RUN_NATIVE } from "../support/privileges.ts";
import { scratchDirectory } from "../support/scratch.ts";

const MIRROR = process.env.ROOTGYM_DEBIAN_MIRROR || "http://deb.debian.org/debian";

/** A script as a recipe of its own, and the same under our mmdebstrap. */
function recipe(text: string) {
  const script = join(scratchDirectory(), "recipe.sh");
  writeFileSync(script, text);
  return { bare: ["sh", script], ours: fetchingDebian(script) };
}

test.runIf(process.arch === "x64")("the image keeps the name that stored runs resume with", () => {
  expect(new Image().hash).toBe("f8636ff767536e88");
});

test.runIf(CAN_RUN_NATIVE)("Debian is fetched on a host whose keyring is too old for it", async () => {
  const age = `set -e; cd /usr/share/keyrings; mount --bind debian-archive-removed-keys.gpg debian-archive-keyring.gpg
    mount -t tmpfs none /etc/apt/trusted.gpg.d; cd "$0"; exec "$@"`;
  const work = scratchDirectory();
  const onOldHost = (command: string[]) => run(["unshare", "--mount", "sh", "-c", age, work, ...command], work);
  const { bare, ours } = recipe(
    `mmdebstrap --simulate --variant=extract --include=hostname bookworm /dev/null '${MIRROR}'`,
  );
  await expect(onOldHost(bare)).rejects.toThrow(/is not signed/);
  await onOldHost(ours);
  expect(readdirSync(work)).toEqual([]);
});

test("under fakechroot, usrmerge is not told of the host's mount points", async () => {
  const { bare, ours } = recipe("fakechroot sh -c 'mountpoint -q /proc && echo host || echo tree'");
  expect((await run(bare, scratchDirectory())).stdout).toBe("host\n");
  expect((await run(ours, scratchDirectory())).stdout).toBe("tree\n");
});

test.runIf(CAN_RUN_NATIVE)("a misspelt package is named", async () => {
  // The real one gets as far as this only after it has installed a base system.
  const path = scratchDirectory();
  writeFileSync(join(path, "mmdebstrap"), "#!/bin/sh\nLC_ALL=C exec apt-get --simulate install ngnix-lite", {
    mode: 0o755,
  });
  vi.stubEnv("PATH", `${path}:${process.env.PATH}`);
  onTestFinished(() => void vi.unstubAllEnvs());
  const building = new Image(["ngnix-lite"]).as("disk", new Cache(scratchDirectory()));
  await expect(building).rejects.toThrow(/^Debian 12 has no package ngnix-lite\. .*`packages`/);
});

describe.runIf(CAN_RUN_NATIVE)("doctor tells an ordinary user of Ubuntu", () => {
  const AS_USER = `set -e; cd "$0"; mkdir app; mkdir -m 777 cache; touch node; echo VERSION_CODENAME=noble >release
    mount --rbind "$1" app; mount --bind "$2" node; mount --bind release /etc/os-release
    exec setpriv --reuid 1000 --regid 1000 --clear-groups env -i PATH="$3" ./node app/dist/cli/main.js doctor --cache-dir cache`;

  function doctor(prepare: (path: string) => void = () => {}) {
    const home = scratchDirectory();
    const path = pathWithOnly(home, ["gcc", "mmdebstrap", "fakeroot", QEMU.program]);
    for (const directory of [home, path]) chmodSync(directory, 0o755);
    prepare(path);
    return run(["unshare", "--mount", "sh", "-c", AS_USER, home, resolve("."), process.execPath, path], home);
  }

  test("to install uidmap", async () => {
    await expect(doctor()).rejects.toThrow(/emulation +fails .*apt-get install uidmap\n/);
  });

  test("that no user namespace can be made", async () => {
    const refusing = (path: string) => symlinkSync("/bin/false", join(path, "newuidmap"));
    await expect(doctor(refusing)).rejects.toThrow(/emulation +fails .*a user namespace.*\/etc\/subuid/);
  });
});
