// Brings a fresh clone to the point where dist/ runs. It uses nothing but Node, since it runs before `npm ci`.
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { buildDist } from "./build.mjs";
import { fail, ROOT, run, withLock } from "./commands.mjs";

// Each Debian package, and a file that shows it is there.
const FOR_NODE_PTY = { "g++": "/usr/bin/g++", make: "/usr/bin/make", python3: "/usr/bin/python3" };
export const FOR_MACHINES = {
  gcc: "/usr/bin/gcc",
  "libc6-dev": "/usr/include/stdio.h",
  mmdebstrap: "/usr/bin/mmdebstrap",
  "debian-archive-keyring": "/usr/share/keyrings/debian-archive-keyring.gpg",
};
export const FOR_VM = {
  ...(process.arch === "arm64"
    ? { "qemu-system-arm": "/usr/bin/qemu-system-aarch64" }
    : { "qemu-system-x86": "/usr/bin/qemu-system-x86_64" }),
  e2fsprogs: "/sbin/mke2fs",
  ...(process.geteuid?.() !== 0 && { fakeroot: "/usr/bin/fakeroot", fakechroot: "/usr/bin/fakechroot" }),
};
export const FOR_PYTHON = { "python3-venv": "/var/lib/dpkg/info/python3-venv.list" };

/** @param {Record<string, string>} packages the system packages that the command at hand needs */
export async function setUp(packages) {
  const [major = 0, minor = 0] = process.versions.node.split(".").map(Number);
  if (major < 20 || (major === 20 && minor < 19)) fail(`Node 20.19 or later is needed; this is ${process.version}.`);
  await withLock(() => {
    const stale = readStamp() !== dependencyStamp();
    installSystemPackages(packages, stale ? FOR_NODE_PTY : {});
    if (stale) installDependencies();
    buildDist();
  });
}

/**
 * @param {Record<string, string>} needed
 * @param {Record<string, string>} wanted installed if that can be done, and otherwise done without
 */
function installSystemPackages(needed, wanted) {
  if (!existsSync("/usr/bin/apt-get")) return;
  const missing = Object.entries({ ...needed, ...wanted }).flatMap(([name, file]) => (existsSync(file) ? [] : [name]));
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

const STAMP = join(ROOT, "node_modules", ".rootgym-stamp");

function readStamp() {
  return existsSync(STAMP) ? readFileSync(STAMP, "utf8") : "";
}

/** Native modules belong to one version of Node. */
function dependencyStamp() {
  const lock = readFileSync(join(ROOT, "package-lock.json"));
  return `${createHash("sha256").update(lock).digest("hex")} ${process.versions.modules} ${process.arch}`;
}

function installDependencies() {
  console.error("Installing npm dependencies");
  // Without this node-gyp downloads the headers, which fails behind a mirror.
  const prefix = dirname(dirname(process.execPath));
  const headers = existsSync(join(prefix, "include/node/node.h")) ? { npm_config_nodedir: prefix } : {};
  if (!run(["npm", "ci", "--include=dev", "--no-audit", "--no-fund"], headers)) fail("npm ci failed.");
  writeFileSync(STAMP, dependencyStamp());
}
