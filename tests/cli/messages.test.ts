import { cpSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import manifest from "../../package.json";
import { TASKS } from "../../src/tasks/catalogue/built-in.ts";
import { runCli, startCli } from "../support/cli.ts";
import { scratchDirectory } from "../support/scratch.ts";

test("--version prints the package's", async () => {
  expect(await runCli("--version", scratchDirectory())).toEqual({
    status: 0,
    stdout: `${manifest.version}\n`,
    stderr: "",
  });
});

test.each([
  ["--suite lite", TASKS.suite("lite").map(({ info }) => info.id)],
  ["pg-lock authoritarian_ssh", ["pg-lock", "ssh-strictmodes"]],
])("tasks %s lists only those", async (words, ids) => {
  const { stdout } = await runCli(`tasks --json ${words}`, scratchDirectory());
  expect(JSON.parse(stdout).map(({ id }: { id: string }) => id)).toEqual(ids);
});

test.each([
  ["eval lite --agent noop", "Give it as --suite lite"],
  ["tasks lite", "Give it as --suite lite"],
  ["tasks pg-lok", "Did you mean pg-lock"],
  ["tasks pg-lock --page reference", "--page prints every task"],
  ["eval --suite recorded --agent noop", "there is no recorded world here. Make worlds with `rootgym record`"],
  ["report run --out no/dir/x.html", "--out: cannot write no/dir/x.html: there is no folder no/dir."],
  ["mcp --result no/dir/x", "--result: cannot write no/dir/x: there is no folder no/dir."],
  ["mcp --result run", "--result: cannot write run: it is a folder."],
  ["replay run/run.json", "run/run.json holds a run's plan, not a trajectory. A run keeps each in episodes/"],
])("%s is refused with its cause", async (line, cause) => {
  const home = scratchDirectory();
  cpSync("tests/eval/format-1", join(home, "run"), { recursive: true });
  expect(await runCli(line, home)).toMatchObject({ status: 1, stderr: expect.stringContaining(cause) });
});

test("a damaged result says to remove it, and the run then resumes", async () => {
  const home = scratchDirectory();
  const play = () => runCli("eval ssh-strictmodes --agent noop --out run --json", home);
  await play();
  const result = "run/episodes/00000-ssh-strictmodes-s0/result.json";
  writeFileSync(join(home, result), "{");
  expect((await play()).stderr).toMatch(new RegExp(`${result} cannot be read.*Remove that file`));
  rmSync(join(home, result));
  expect(JSON.parse((await play()).stdout)).toMatchObject({ graded: 1 });
});

test("a reader that leaves early is no error", async () => {
  const { child, ended } = startCli("tasks", scratchDirectory());
  child.stdout?.destroy();
  expect(await ended).toMatchObject({ status: 0, stderr: "" });
});
