// Keeps a checkout's node_modules in step with its lock file.
import { createHash } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fail, ROOT, run } from "./commands.mjs";
import { FOR_NODE_PTY, missingFrom } from "./system-packages.mjs";

/** Set for our own `npm ci`, so that the `prepare` script which it runs does not start a second set-up. */
export const SETTING_UP = "ROOTGYM_SETTING_UP";

const STAMP = join(ROOT, "node_modules", ".rootgym-stamp");
const NO_COMPILERS = " no-compilers";

/** @param {boolean} wantsTerminal an install made without compilers will then not do, as it lacks node-pty */
export function hasDependencies(wantsTerminal) {
  const stamp = existsSync(STAMP) ? readFileSync(STAMP, "utf8") : "";
  return stamp === currentStamp() || (!wantsTerminal && stamp === currentStamp() + NO_COMPILERS);
}

/** @param {boolean} wantsTerminal compilers have been sought, so that seeking them again would be no use */
export function installDependencies(wantsTerminal) {
  console.error("Installing npm dependencies");
  // Without this node-gyp downloads the headers, which fails behind a mirror.
  const prefix = dirname(dirname(process.execPath));
  const headers = existsSync(join(prefix, "include/node/node.h")) ? { npm_config_nodedir: prefix } : {};
  // The npm that started us hands its own flags down.
  const here = ["--global=false", "--dry-run=false", "--include=dev"];
  if (!run(["npm", "ci", ...here, "--no-audit", "--no-fund"], { ...headers, [SETTING_UP]: "1" }))
    fail("npm ci failed.");
  const isFinal = wantsTerminal || missingFrom(FOR_NODE_PTY).length === 0;
  writeFileSync(STAMP, currentStamp() + (isFinal ? "" : NO_COMPILERS));
}

/** Native modules belong to one version of Node. */
function currentStamp() {
  const lock = readFileSync(join(ROOT, "package-lock.json"));
  return `${createHash("sha256").update(lock).digest("hex")} ${process.versions.modules} ${process.arch}`;
}
