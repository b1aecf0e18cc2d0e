import {
  copyFileSync,
  lstatSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { recipeHash } from "../../src/sandbox/build/cache.ts";
import { Player } from "../console/pages.ts";
import { CHECKOUT, freshClone } from "../support/export.ts";
import { INCIDENT, ServeProcess } from "../support/server.ts";
import { pathWithOnly, preloading, run } from "./programs.ts";

const ORACLE = ["run-task", INCIDENT.task, "--seed", String(INCIDENT.seed), "--agent", "oracle", "--json"];
const TSC = [process.execPath, join(CHECKOUT, "node_modules/typescript/bin/tsc")];
const NPM_AND_GIT = ["node", "npm", "sh", "git", "basename", "sed", "uname"];

const scratch = mkdtempSync(join(tmpdir(), "gym-test-"));
afterAll(() => rmSync(scratch, { recursive: true, force: true }));

let clone: string;
/** No compiler, Python, QEMU or apt: node-pty cannot be built, and nothing that machines need is there. */
let bareSystem: NodeJS.ProcessEnv;
beforeAll(() => {
  clone = freshClone(scratch);
  bareSystem = { PATH: pathWithOnly(scratch, NPM_AND_GIT), npm_config_prefer_offline: "true" };
});

const SOURCES = {
  "a git URL": async () => `git+${pathToFileURL(clone)}`,
  "npm pack": async () => {
    const { stdout } = await run(["npm", "pack", "--silent", "--pack-destination", scratch], clone, bareSystem);
    return join(scratch, stdout.trim());
  },
};

const filesIn = (directory: string) => readdirSync(directory, { recursive: true, encoding: "utf8" });

describe.each(Object.entries(SOURCES))("installed from %s on a bare system", (name, source) => {
  const project = join(scratch, name);
  const installed = join(project, "node_modules/rootgym");
  const rootgym = join(project, "node_modules/.bin/rootgym");
  const serve = () => new ServeProcess([], {}, rootgym).listening();

  beforeAll(async () => {
    mkdirSync(project);
    writeFileSync(join(project, "package.json"), "{}");
    await run(["npm", "install", await source(), "@types/node@20"], project, bareSystem);
  });

  test("holds every file that the code reads, so that it shares the checkout's image", () => {
    const isData = (path: string): boolean =>
      !path.endsWith(".ts") && !lstatSync(join(clone, "src", path)).isDirectory();
    const data = filesIn(join(clone, "src")).filter(isData);
    expect(filesIn(join(installed, "dist"))).toEqual(expect.arrayContaining(data));
    for (const recipe of ["image", "guest", "init"]) {
      expect(recipeHash(join(installed, "dist/sandbox", recipe))).toBe(recipeHash(join(clone, "src/sandbox", recipe)));
    }
  });

  test("holds the docs that its messages point to and nothing else, and cannot be published", () => {
    const extras = readdirSync(installed).filter((entry) => !/^(README|LICENSE|node_modules)/.test(entry));
    expect(extras).toEqual([".env.example", "dist", "docs", "package.json"]);
    expect(JSON.parse(readFileSync(join(installed, "package.json"), "utf8"))).toMatchObject({ private: true });
  });

  test("`rootgym run-task` solves an episode, although node-pty did not build", async () => {
    await expect(run(["node", "-e", 'require("node-pty")'], installed)).rejects.toThrow(/node-pty|pty\.node/);
    const { stdout } = await run([rootgym, ...ORACLE], project);
    expect(JSON.parse(stdout)).toMatchObject({ score: 1, solved: true });
  });

  test("`rootgym serve` serves a system that cannot host machines", async () => {
    const mac = {
      ...bareSystem,
      NODE_OPTIONS: preloading('Object.defineProperty(process, "platform", { value: "darwin" })'),
    };
    await expect(run([rootgym, ...ORACLE], project, mac)).rejects.toThrow(/need Linux.*--url/);
    const { url } = await serve();
    const { stdout } = await run([rootgym, ...ORACLE, "--url", url], project, mac);
    expect(JSON.parse(stdout)).toMatchObject({ score: 1, solved: true });
  });

  test("`rootgym serve` has the console, whose terminal does without node-pty", async () => {
    const server = await serve();
    expect((await fetch(`${server.url}/web/main.js`)).status).toBe(200);
    const player = await Player.playing(server);
    player.type("submit\r");
    await player.stands({ phase: "graded" });
  });

  test("a strictly typed program plays its own task in process, and ours through the client", async () => {
    copyFileSync(new URL("consumer.mts", import.meta.url), join(project, "main.mts"));
    const flags = ["--strict", "--skipLibCheck", "false", "--module", "nodenext", "--target", "es2022"];
    await run([...TSC, ...flags, "--types", "node", "main.mts"], project);
    const { stdout } = await run(["node", "main.mjs", (await serve()).url], project);
    expect(JSON.parse(stdout)).toEqual({
      local: { isEpisode: true, score: 1 },
      remote: { isGymError: true, score: 1 },
    });
  });
});
