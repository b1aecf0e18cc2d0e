// Brings a fresh clone to the point where dist/ runs. It uses nothing but Node, since it runs before `npm ci`.
import { buildDist } from "./build.mjs";
import { fail, withLock } from "./commands.mjs";
import { hasDependencies, installDependencies } from "./dependencies.mjs";
import { FOR_NODE_PTY, installSystemPackages } from "./system-packages.mjs";

/**
 * @param {import("./system-packages.mjs").Packages} packages what the command at hand needs of the system
 * @param {{ wantsTerminal?: boolean }} [options] the web terminal takes node-pty, and that takes compilers
 */
export async function setUp(packages, { wantsTerminal = true } = {}) {
  const [major = 0, minor = 0] = process.versions.node.split(".").map(Number);
  if (major < 20 || (major === 20 && minor < 19)) fail(`Node 20.19 or later is needed; this is ${process.version}.`);
  await withLock(() => {
    const stale = !hasDependencies(wantsTerminal);
    installSystemPackages(packages, stale && wantsTerminal ? FOR_NODE_PTY : {});
    if (stale) installDependencies(wantsTerminal);
    buildDist();
  });
}
