// The steps of the Dockerfile, each run as root in a stage that holds only the files which the step reads.
import { rmSync } from "node:fs";
import { join } from "node:path";
import { buildDist } from "./build.mjs";
import { fail, ROOT, run } from "./commands.mjs";
import { installDependencies } from "./dependencies.mjs";
import { FOR_DISK, FOR_MACHINES, FOR_NODE_PTY, FOR_QEMU, installSystemPackages } from "./system-packages.mjs";

/** @type {Record<string, () => unknown>} */
const STEPS = {
  tools: () => installSystemPackages({ ...FOR_MACHINES, ...FOR_DISK, ...FOR_NODE_PTY }),

  dependencies: () => installDependencies(true),

  compile() {
    buildDist();
    must("npm", "prune", "--omit=dev", "--ignore-scripts", "--no-audit", "--no-fund");
    // These are for macOS and Windows.
    rmSync(join(ROOT, "node_modules/node-pty/prebuilds"), { recursive: true, force: true });
    must("sh", "-c", 'cd "$0" && rm -rf darwin-* win32-*', join(ROOT, "node_modules/@photostructure/sqlite/prebuilds"));
    // The checkout may have been made under any umask, and the container may run as any user.
    must("chmod", "-R", "a+rX", "dist", "package.json");
  },

  /** What `rootgym build` does, from dist/sandbox alone. */
  async machines() {
    /** @type {typeof import("../src/sandbox/build/cache.ts")} */
    const { Cache } = await import(new URL("../dist/sandbox/build/cache.js", import.meta.url).href);
    /** @type {typeof import("../src/sandbox/build/guest.ts")} */
    const { guestFiles } = await import(new URL("../dist/sandbox/build/guest.js", import.meta.url).href);
    /** @type {typeof import("../src/sandbox/build/image.ts")} */
    const { Image } = await import(new URL("../dist/sandbox/build/image.js", import.meta.url).href);
    const cache = new Cache(undefined, console.error);
    for (const image of [new Image(), new Image().withSystemd()]) await guestFiles(cache, image);
    must("sh", "-c", 'cd "$0" && rm -rf archive-* *.lock && chmod -R a+rX .', cache.directory);
  },

  qemu() {
    installSystemPackages(FOR_QEMU);
    must("sh", "-c", "apt-get clean && rm -rf /var/lib/apt/lists/*");
  },
};

/** @param {string[]} argv */
function must(...argv) {
  if (!run(argv)) fail(`${argv.join(" ")} failed.`);
}

const step = STEPS[process.argv[2] ?? ""] ?? fail(`Name a step of the Dockerfile: ${Object.keys(STEPS).join(", ")}.`);
await step();
