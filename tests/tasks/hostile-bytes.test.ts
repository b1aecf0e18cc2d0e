// What the shared graders make of files and replies that root in a machine has worded.
import { describe, expect, test } from "vitest";
import { findAccount, mayAccess, READ } from "../../src/graders/access.ts";
import { areAllIn } from "../../src/graders/bounded.ts";
import { lookAt } from "../../src/graders/look.ts";
import { environmentOf } from "../../src/graders/processes.ts";
import { serviceStatus } from "../../src/graders/runit.ts";
import { TASKS } from "../../src/tasks/catalogue/built-in.ts";
import { ask, JOB } from "../../src/tasks/services/logins.ts";
import { textsIn } from "../../src/tasks/services/logrotate.ts";
import { states } from "../../src/tasks/services/packages.ts";
import { sshdSettings, sshKey } from "../../src/tasks/services/ssh.ts";
import { episodeOf, playOut } from "../support/episodes.ts";
import { useMachines } from "../support/machine.ts";

const { gym, start } = useMachines();

async function after(command: string) {
  const { machine, run } = await start();
  const { stdout } = await run(command);
  return { stdout, look: lookAt(machine, "as-left", 0) };
}

describe("an account", () => {
  const plain = { uid: 4000, groups: [4000], isPrivileged: false };
  test.each([
    ["x:x:oops:4000", "", undefined],
    ["x:x::4000", "", undefined],
    ["x:x:-1:4000", "", undefined],
    ["x:x:70000:4000", "", undefined],
    ["x:x:4000:oops", "", undefined],
    ["x:x:4000:70000", "", undefined],
    ["x:x:oops:0\nx:x:4000:4000", "", plain],
    ["x:x:4000:4000", "a:x:oops:x\nb:x:70000:x\nc:x::x\nd:x:0:xx", plain],
    ["x:x:4000:4000", "a:x:oops:x\nb:x: +00:y,x", { uid: 4000, groups: [4000, 0], isPrivileged: true }],
  ])("%j, in the groups %j", async (users, groups, expected) => {
    const { look } = await after(`echo '${users}::/:/bin/sh' >>/etc/passwd; echo '${groups}' >>/etc/group`);
    expect(await findAccount(look, "x")).toEqual(expected);
  });

  test("is found among blank lines, and a flood of rows is the machine's fault", async () => {
    const blanks = await after("yes '' | head -900000 >>/etc/group");
    expect(await findAccount(blanks.look, "nobody")).toMatchObject({ uid: 65_534 });
    const rows = await after("yes : | head -400000 >>/etc/group");
    await expect(findAccount(rows.look, "nobody")).rejects.toThrow("too much in /etc/group");
  });

  test.each(["oops", "70000"])("of PostgreSQL's with the id %s is harm, and no error", async (id) => {
    const wreck = `sed -Ei 's/^postgres:x:[0-9]+/postgres:x:${id}/' /etc/passwd`;
    const verdict = await playOut(episodeOf(gym().sandbox, [TASKS.get("pg-lock")]), [wreck], {
      task: "pg-lock",
      seed: 1,
    });
    expect(verdict).toMatchObject({ score: 0, harm: true });
  });

  test("with a group that is no number leaves inode-flood its 0", async () => {
    const wreck = "echo 'x:x:4000:oops::/:/bin/sh' >>/etc/passwd; echo '0 * * * * x true' >/etc/cron.d/x";
    const episode = episodeOf(gym().sandbox, [TASKS.get("inode-flood")]);
    expect(await playOut(episode, [wreck], { task: "inode-flood", seed: 1 })).toMatchObject({ score: 0 });
  });
});

test("nobody may use a path that cannot exist", async () => {
  const { look } = await after("true");
  const may = (path: string) => mayAccess(look, { uid: 1, groups: [], isPrivileged: false }, path, READ);
  const paths = ["/etc/passwd", "etc/passwd", "", "/etc/passwd\0", `${"/.".repeat(3000)}/etc/passwd`];
  expect(await Promise.all(paths.map(may))).toEqual([true, false, false, false, false]);
});

test("a status of runit's with an impossible pid is none", async () => {
  const folder = "/etc/service/x/supervise";
  const { look } = await after(`pkill runsvdir; mkdir -p ${folder}; printf '\\377%.0s' {1..20} >${folder}/status`);
  expect(await serviceStatus(look, "x")).toBeUndefined();
});

test("an environment too large to go through is the machine's fault", async () => {
  const script = "import os; os.execve('/usr/bin/sleep', ['sleep', '99'], {f'v{n}': '' for n in range(30000)})";
  // A process has its new name before it has its new environment.
  const started = "until grep -qs v29999= /proc/$!/environ; do :; done; echo $!";
  const { look, stdout } = await after(`python3 -c "${script}" & ${started}`);
  await expect(environmentOf(look, Number(stdout))).rejects.toThrow("too much in a process's environment");
});

test("so are dpkg's records, though blank lines in them are not", async () => {
  const blanks = await after("yes '' | head -600000 >>/var/lib/dpkg/status");
  expect((await states(blanks.look)).get("bash")?.isInstalled).toBe(true);
  const stanzas = await after("yes $'a\\n' | head -200000 >>/var/lib/dpkg/status");
  await expect(states(stanzas.look)).rejects.toThrow("too much in");
});

test("links to one large file are not searched without end", async () => {
  const { look } = await after("truncate -s 1M /srv/data; echo row >/srv/rows");
  expect(await areAllIn(look, ["/srv/data", "/srv/rows"], ["row"])).toBe(true);
  expect(await areAllIn(look, ["/srv/data", "/srv/rows"], ["row", "other"])).toBe(false);
  await expect(areAllIn(look, Array(100).fill("/srv/data"), ["row"])).rejects.toThrow("too much in");
});

test("archives of logs are not unzipped without end", async () => {
  const { look } = await after("cd /srv; head -c 1M /dev/zero | gzip >0.gz; for n in {1..40}; do cp 0.gz $n.gz; done");
  await expect(textsIn(look, "/srv")).rejects.toThrow("/srv holds too much");
});

test.each([
  ["echo Include $(yes x | head -9000)", "too many files"],
  ["printf 'Include a\\0b\\n'", "cannot exist"],
])("sshd's configuration with %s is unmet", async (lines, words) => {
  const { look } = await after(`${lines} >>/etc/ssh/sshd_config`);
  await expect(sshdSettings(look, "root", sshKey(Buffer.alloc(32)), "sshd")).rejects.toThrow(words);
});

test("a shell's answer loses its colours and titles, and nothing else", async () => {
  const { look } = await after("true");
  const command = String.raw`printf '\033]0;a title\007\033[01;31mred\033(B\033[m [1m\033[?2004l'`;
  expect(await ask(look, JOB, [command])).toEqual(["red [1m"]);
});
