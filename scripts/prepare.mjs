// npm runs this before it packs the checkout or installs it from git. It installs nothing on the system.
import { existsSync } from "node:fs";
import { basename } from "node:path";
import { buildDist, TSC } from "./build.mjs";
import { fail, ROOT, withLock } from "./commands.mjs";
import { installDependencies, SETTING_UP } from "./dependencies.mjs";

// npm hands --global to the install that prepares its temporary clone, and then the two installs wreck each other.
if (process.env.npm_config_global === "true" && basename(ROOT).startsWith("git-clone")) {
  fail("npm cannot install a git URL globally. Run `npm pack <URL>`, and install the file that it makes.");
}

if (!process.env[SETTING_UP]) {
  await withLock(() => {
    if (!existsSync(TSC)) installDependencies(false);
    buildDist();
  });
}
