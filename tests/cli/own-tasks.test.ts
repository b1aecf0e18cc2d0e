import { execFile } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, test } from "vitest";
import { RemoteEnv } from "../../src/client/remote-env.ts";
import { Image } from "../../src/sandbox/build/image.ts";
import { playOut } from "../support/episodes.ts";
import { CAN_RUN_NATIVE } from "../support/privileges.ts";
import { scratchDirectory } from "../support/scratch.ts";
import { ServeProcess } from "../support/server.ts";

const rootgym = (cwd: string, ...args: string[]) =>
  new Promise<{ status: unknown; stdout: string; stderr: string }>((done) =>
    execFile(process.execPath, [resolve("dist/cli/main.js"), ...args], { cwd }, (error, stdout, stderr) =>
      done({ status: error?.code ?? 0, stdout, stderr }),
    ),
  );

/** A folder outside the checkout, with tasks/stale-site/task.ts in it. */
async function scaffold(edit = (source: string) => source) {
  const home = scratchDirectory();
  expect(await rootgym(home, "new-task", "stale-site")).toMatchObject({ status: 0 });
  const path = join(home, "tasks/stale-site/task.ts");
  writeFileSync(path, edit(readFileSync(path, "utf8")));
  return { home, path };
}

test.runIf(CAN_RUN_NATIVE)("a scaffolded task passes check", async () => {
  const { home } = await scaffold();
  const result = await rootgym(home, "check", "--tasks", "tasks");
  expect(result).toMatchObject({ status: 0, stdout: expect.stringMatching(/^ok +stale-site: \d+ trials, 0 wrong\n/) });
});

test("it is served beside the built-in ones, in the suite own", async () => {
  const { home } = await scaffold();
  const server = new ServeProcess(["--tasks", join(home, "tasks")]);
  const { url } = await server.listening();
  const listed = await (await fetch(`${url}/tasks`)).json();
  expect(listed).toContainEqual(expect.objectContaining({ id: "stale-site", suites: ["own"] }));
  expect(listed).toContainEqual(expect.objectContaining({ id: "ssh-strictmodes" }));
  const env = new RemoteEnv(url);
  expect(await playOut(env, [], { suite: "own" })).toMatchObject({ score: 0, harm: false });
  await env.close();
  const played = await rootgym(
    home,
    "run-task",
    "stale-site",
    "--tasks",
    "tasks",
    "--url",
    url,
    "--agent",
    "oracle",
    "--json",
  );
  expect(JSON.parse(played.stdout)).toMatchObject({ score: 1 });
  for (const command of ["run-task", "eval"]) {
    const unaware = await rootgym(home, command, "stale-site", "--url", url, "--agent", "oracle");
    expect(unaware).toMatchObject({ status: 1, stderr: expect.stringMatching(/stale-site.*--tasks/) });
  }
});

test("it may be saved by a Windows editor", async () => {
  const { home } = await scaffold((source) => `\uFEFF${source.replaceAll("\n", "\r\n")}`);
  const { home: plainHome } = await scaffold();
  const pageOf = async (cwd: string) => (await rootgym(cwd, "tasks", "--tasks", "tasks", "--page", "spoilers")).stdout;
  expect(await pageOf(home)).toContain("## stale-site");
  expect(await pageOf(home)).toBe(await pageOf(plainHome));
});

test.each([
  ["const port =", "const port = =", /task\.ts: .*\(task\.ts, line 14\)/],
  ["random.int(8000", "random.whole(8000", /task\.ts:14: .*random\.whole is not a function/],
  ["export default", "export const task =", /task\.ts: its default export must be/],
  ['"stale-site"', '"limits-as"', /task\.ts: Two tasks are named limits-as/],
  ['"easy"', '"simple"', /task\.ts:4: difficulty: /],
  ["version: 1,", 'version: 1, suites: ["lite"],', /the suite lite is built in/],
  ["version: 1,", 'version: 1, packages: ["--hook=x"],', /packages\.0: must be the name of a Debian package/],
  ["wrongFixes:", "wrongfixes:", /task\.ts.*wrongFixes: .*"wrongfixes"/],
  ['id: "serving"', 'id: "releases"', /task\.ts.*two criteria are named releases/],
  ['"rootgym/kit"', '"left-pad"', /task\.ts: Cannot find package 'left-pad'/],
])("a faulty one is refused with its file and the reason: %s → %s", async (sound, faulty, reason) => {
  const { home } = await scaffold((source) => source.replace(sound, faulty));
  expect(await rootgym(home, "tasks", "--tasks", "tasks")).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(reason),
  });
});

test("so is a folder that is missing or holds no task", async () => {
  const home = scratchDirectory();
  mkdirSync(join(home, "empty"));
  expect((await rootgym(home, "tasks", "--tasks", "none")).stderr).toContain("none is not a folder");
  expect((await rootgym(home, "tasks", "--tasks", "empty")).stderr).toContain("no task.ts in empty");
});

test("new-task overwrites nothing, and keeps within its folder", async () => {
  const { home, path } = await scaffold(() => "mine");
  expect((await rootgym(home, "new-task", "stale-site")).stderr).toContain("already there");
  expect(readFileSync(path, "utf8")).toBe("mine");
  expect((await rootgym(home, "new-task", "../out")).stderr).toContain("lower-case words");
});

test("extra packages ask for an image of their own, whatever their order", async () => {
  const { home } = await scaffold((source) => source.replace("version: 1,", 'version: 1, packages: ["never-built"],'));
  expect((await rootgym(home, "doctor", "--tasks", "tasks")).stdout).toContain("The image is not in");
  expect(new Image(["bc"]).hash).not.toBe(new Image().hash);
  expect(new Image(["bc", "dc", "bc"]).hash).toBe(new Image(["dc", "bc"]).hash);
});
