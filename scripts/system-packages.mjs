// The Debian packages that each job needs, each with a file that shows it is there.
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { fail, run } from "./commands.mjs";

/** @typedef {Record<string, string>} Packages */

export const FOR_NODE_PTY = { "g++": "/usr/bin/g++", make: "/usr/bin/make", python3: "/usr/bin/python3" };
export const FOR_MACHINES = {
  gcc: "/usr/bin/gcc",
  "libc6-dev": "/usr/include/stdio.h",
  mmdebstrap: "/usr/bin/mmdebstrap",
  "debian-archive-keyring": "/usr/share/keyrings/debian-archive-keyring.gpg",
};
const isBookworm =
  existsSync("/etc/os-release") && /^VERSION_CODENAME="?bookworm"?$/m.test(readFileSync("/etc/os-release", "utf8"));
/** An ordinary user installs Debian through fakechroot on Debian 12, and elsewhere in a user namespace. */
const WITHOUT_ROOT = {
  fakeroot: "/usr/bin/fakeroot",
  ...(isBookworm ? { fakechroot: "/usr/bin/fakechroot" } : { uidmap: "/usr/bin/newuidmap" }),
};
export const FOR_DISK = { e2fsprogs: "/sbin/mke2fs", ...(process.geteuid?.() !== 0 && WITHOUT_ROOT) };
/** @type {Packages} */
export const FOR_QEMU =
  process.arch === "arm64"
    ? { "qemu-system-arm": "/usr/bin/qemu-system-aarch64" }
    : { "qemu-system-x86": "/usr/bin/qemu-system-x86_64" };
export const FOR_VM = { ...FOR_QEMU, ...FOR_DISK };
export const FOR_PYTHON = { "python3-venv": "/var/lib/dpkg/info/python3-venv.list" };
/** @type {Packages} */
export const FOR_BROWSER = process.env.CHROMIUM ? {} : { chromium: "/usr/bin/chromium" };

/** @param {Packages} packages */
export function missingFrom(packages) {
  return Object.entries(packages).flatMap(([name, file]) => (existsSync(file) ? [] : [name]));
}

/**
 * @param {Packages} needed
 * @param {Packages} [wanted] installed if that can be done, and otherwise done without
 */
export function installSystemPackages(needed, wanted = {}) {
  if (!existsSync("/usr/bin/apt-get")) return;
  const missing = missingFrom({ ...needed, ...wanted });
  if (missing.length === 0) return;
  console.error(`Missing system packages: ${missing.join(" ")}`);
  const line = `apt-get update && apt-get install -y --no-install-recommends ${missing.join(" ")}`;
  const script = ["sh", "-c", `export DEBIAN_FRONTEND=noninteractive; ${line}`];
  if (process.geteuid?.() === 0 ? run(script) : canSudo() && run(["sudo", ...script])) return;
  const advice = `They could not be installed. Run this, and then try again:\n\n  sudo sh -c '${line}'\n`;
  if (missing.some((name) => name in needed)) fail(advice);
}

/** It may ask for a password only if someone is there to type it. */
function canSudo() {
  return spawnSync("sudo", process.stdin.isTTY ? ["true"] : ["-n", "true"], { stdio: "inherit" }).status === 0;
}
