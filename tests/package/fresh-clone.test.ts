import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { CHECKOUT, freshClone } from "../support/export.ts";
import { scratchDirectory } from "../support/scratch.ts";
import { useGym } from "../support/server.ts";
import { pathWithOnly, preloading, run } from "./programs.ts";

const serve = useGym();

/** Set-up sees a Debian with no C++ compiler, whatever this system is. */
const NO_COMPILER = preloading(`import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";
const { existsSync } = fs;
fs.existsSync = (path) => path === "/usr/bin/apt-get" || (path !== "/usr/bin/g++" && existsSync(path));
syncBuiltinESMExports();`);

test("a fresh clone seeks compilers only once a command starts machines", async () => {
  const scratch = scratchDirectory();
  const clone = freshClone(scratch);
  const log = join(scratch, "log");
  const bin = pathWithOnly(scratch, ["node", "sh", "mkdir", "ln"]);
  const installers = {
    sudo: '[ "$1" = -n ] || exec "$@"',
    "apt-get": `[ "$1" = update ] || echo "apt-get $*" >>'${log}'`,
    npm: `echo "npm $1" >>'${log}'; mkdir -p node_modules; ln -sf '${CHECKOUT}'node_modules/* node_modules`,
  };
  for (const [name, script] of Object.entries(installers)) {
    writeFileSync(join(bin, name), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  }
  const installedFor = async (...args: string[]): Promise<string> => {
    writeFileSync(log, "");
    await run(["node", "scripts/launch.mjs", ...args], clone, {
      PATH: `${bin}:${process.env.PATH}`,
      NODE_OPTIONS: NO_COMPILER,
    });
    return readFileSync(log, "utf8");
  };
  const idle = ["run-task", "ssh-strictmodes", "--agent", "noop"];
  const { url } = await serve();

  expect(await installedFor(...idle, "--url", url)).toBe("npm ci\n");
  expect(await installedFor("tasks", "--url", url)).toBe("");
  expect(await installedFor(...idle)).toMatch(/^apt-get install .*g\+\+.*\nnpm ci\n$/);
  expect(await installedFor(...idle)).toBe("");
});
