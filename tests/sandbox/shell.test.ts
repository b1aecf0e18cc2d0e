import { createHash } from "node:crypto";
import { describe, expect, test } from "vitest";
import { useMachines } from "../support/machine.ts";

const { start } = useMachines();
const OK = { stdout: "ok\n", stderr: "", exitCode: 0, timedOut: false, truncated: false };

describe("state", () => {
  test("the directory, variables, functions, aliases and $? carry over", async () => {
    const { run, out, shell } = await start();
    await run("cd /etc; plain=1; export shared=2; twice() { echo $1$1; }; alias hi='echo hello'; (exit 7)");
    expect(await out("echo $? $PWD $plain $(printenv shared); twice x\nhi")).toBe("7 /etc 1 2\nxx\nhello\n");
    expect(shell.cwd).toBe("/etc");
  });

  test.each([
    ["exit 3", 3],
    ["exec sh -c 'exit 4'", 4],
    ["set -e; false; echo unreached", 1],
    ["kill -9 $$", 137],
  ])("they survive `%s`, which ends the shell", async (command, exitCode) => {
    const { run, out } = await start();
    await run("cd /etc; plain=$'a\\nb é'; list=(x 'y z'); export shared=2; twice() { echo $1$1; }; umask 077");
    expect(await run(command)).toMatchObject({ exitCode, stdout: "", stderr: "" });
    expect(await out('echo "$PWD $plain ${list[1]} $(printenv shared) $(umask)"; twice x')).toBe(
      "/etc a\nb é y z 2 0077\nxx\n",
    );
  });

  test("stdout and stderr stay apart, also through /dev and for another user", async () => {
    const { run } = await start();
    const result = await run("echo a; echo b >&2; echo c >/dev/stdout; su nobody -s /bin/sh -c 'echo d >/dev/stderr'");
    expect(result).toMatchObject({ stdout: "a\nc\n", stderr: "b\nd\n", exitCode: 0 });
  });

  test("strict mode does not spoil later steps", async () => {
    const { run } = await start();
    await run("set -euo pipefail");
    expect(await run("false")).toMatchObject({ exitCode: 1 });
    expect(await run("echo $unset_name")).toMatchObject({
      exitCode: 1,
      stderr: "bash: unset_name: unbound variable\n",
    });
    expect(await run("echo ok")).toEqual(OK);
  });

  test("the login profile is read, and one that exits or hangs is done without", async () => {
    for (const [profile, expected] of [
      ["export FROM_PROFILE=yes", "yes\n"],
      ["exit", "\n"],
      ["sleep 999", "\n"],
    ]) {
      const { machine, out } = await start();
      await machine.install([{ kind: "file", path: "/etc/profile.d/x.sh", content: profile }]);
      expect(await out("echo $FROM_PROFILE")).toBe(expected);
    }
  });
});

describe("whatever is typed, the step returns and the next one works", () => {
  test.concurrent.for([
    ['echo "abc', 2],
    ["echo 'abc", 2],
    ["echo $(ls", 2],
    ["echo `ls", 2],
    ["if true; then", 2],
    ["echo a |", 2],
    [")", 2],
    ["cat <<EOF\nunclosed", 0],
    ["echo a \\", 0],
    ["", 0],
    ["# a comment", 0],
    ["echo wow!! !$", 0],
    ["cat", 0],
    ["true; submit", 2],
    ["read x", 1],
    ["python3", 0],
    ["bash", 0],
    ["sudo -i", 0],
    ["su -", 0],
    ["stty -echo", 1],
    ["less /etc/passwd", 0],
    ["man ls", 0],
    ["git init -q r && cd r && git -c user.name=a -c user.email=a@b commit -q --allow-empty -m x && git log", 0],
    ["exec >/dev/null 2>&1", 0],
    ["exec <&- >&- 2>&-", 0],
    ["exec 60>&- 61>&- 62>&- 63>&-", 0],
    ["exec 3</etc/passwd 61>/tmp/x", 0],
    ["set -v", 0],
    ["set -n", 0],
    ["set -t", 0],
    ["set -a -f -C -m -o posix", 0],
    ["PS1='$(echo x)' PS0=y PS2=z", 0],
    ["PROMPT_COMMAND='echo x'", 0],
    ["readonly PROMPT_COMMAND=", 0],
    ["unset PROMPT_COMMAND", 0],
    ["PROMPT_COMMAND='sleep 999'", 0],
    ["trap 'echo x >/dev/null' DEBUG ERR RETURN", 0],
    ["IFS=o; unset PATH PWD HOME", 0],
    ["printf() { :; }; eval() { :; }; declare() { :; }; alias builtin=false", 0],
    ["mkdir /tmp/gone; cd /tmp/gone; rmdir /tmp/gone", 0],
    ["echo '<step1>' '<step2>' '<step3>' '<step4>'", 0],
    ["kill $$", 0],
    ["kill -9 1; kill 1; kill -STOP 1", 0],
    ["kill -9 -1", 0],
    ["umount -l /dev /proc", 0],
    ["big=$(head -c 2000000 /dev/zero | tr '\\0' x)", 0],
    ["echo a\0b", 2],
  ] as const)("%j", async ([command, exitCode], { expect, onTestFinished }) => {
    const { run } = await start({}, undefined, onTestFinished);
    expect(await run(command)).toMatchObject({ exitCode, timedOut: false });
    expect(await run("echo ok")).toEqual(OK);
    expect(await run("echo ok")).toEqual(OK);
  });

  test.each([
    "ulimit -n 12",
    "kill -STOP $$",
    "builtin() { :; }",
    "enable -n printf",
    "trap '' INT; while :; do :; done",
    "unset PROMPT_COMMAND; sleep 999",
  ])("%j, which takes the shell with it", async (command) => {
    const { run, runBriefly } = await start();
    await runBriefly(command);
    expect(await run("echo ok")).toEqual(OK);
  });

  test("a command of a megabyte, or less on a slow host", async () => {
    const { machine, out } = await start();
    const text = "it's a \\ é 0123\n".repeat(60_000 / machine.slowness);
    expect(await out(`md5sum <<'END'\n${text}END`)).toContain(createHash("md5").update(text).digest("hex"));
  });

  test("a long heredoc with tabs, control characters and a line of 10,000 characters arrives whole", async () => {
    const { out } = await start();
    const lines = Array.from({ length: 2000 }, (_, n) => `\t${n}\t$HOME \`x\` "q" 'q' \\n ! \x03\x04\x1b\r 🙂`);
    const text = `${[...lines, "x".repeat(10_000)].join("\n")}\n`;
    expect(await out(`cat >/tmp/f <<'END'\n${text}END\nsha256sum </tmp/f`)).toContain(
      createHash("sha256").update(text).digest("hex"),
    );
  });

  test("a syntax error says so", async () => {
    const { run } = await start();
    expect((await run('echo "abc')).stderr).toMatch(/unexpected EOF while looking for matching `"'/);
  });

  test("tracing shows the command and none of our framing", async () => {
    const { run } = await start();
    await run("set -x");
    expect((await run("echo ok")).stderr).toMatch(/^\++ echo ok\n$/);
  });
});

describe("output", () => {
  test("bytes that are not UTF-8 become replacement characters", async () => {
    const { run, out } = await start();
    expect(await out(String.raw`printf '\xff\xfe\0'`)).toBe("\ufffd\ufffd\0");
    const binary = await run("cat /bin/ls");
    expect([binary.exitCode, binary.truncated, binary.stdout.isWellFormed()]).toEqual([0, true, true]);
  });

  test.each([0, 1, 2, 3])("a cut never splits a character (offset %i)", async (offset) => {
    const { out } = await start({}, 32);
    const padding = "x".repeat(offset);
    const [, head, cut, tail] =
      /^(.*)\n\[\.\.\. (\d+) bytes cut \.\.\.\]\n(.*)$/u.exec(
        await out(`printf ${padding}${"🙂".repeat(50)}${padding}`),
      ) ?? [];
    expect(`${head}${tail}`).toMatch(/^x*(🙂)+x*$/u);
    expect(Buffer.byteLength(`${head}${tail}`) + Number(cut)).toBe(200 + 2 * offset);
  });

  test("output that just fits is whole, and one byte more is flagged", async () => {
    const { run } = await start({}, 16);
    expect(await run("printf 0123456789abcdef")).toMatchObject({ stdout: "0123456789abcdef", truncated: false });
    expect(await run("printf 0123456789abcdefg >&2")).toMatchObject({
      stderr: "01234567\n[... 1 bytes cut ...]\n9abcdefg",
      truncated: true,
    });
  });

  test("a gigabyte with no newline leaves the server's memory flat and a neighbour responsive", async () => {
    const [flooder, neighbour] = [await start(), await start()];
    const before = process.memoryUsage().rss;
    const bytes = Math.floor(1e9 / flooder.machine.slowness);
    const flood = flooder.run(`printf start; head -c ${bytes} /dev/zero; printf end`);
    expect(await neighbour.run("echo ok")).toEqual(OK);
    const result = await flood;
    expect(result).toMatchObject({ exitCode: 0, truncated: true });
    expect(result.stdout).toBe(
      `${"start".padEnd(8192, "\0")}\n[... ${bytes + 8 - 16384} bytes cut ...]\n${"end".padStart(8192, "\0")}`,
    );
    expect(process.memoryUsage().rss - before).toBeLessThan(100e6);
  });
});

describe("timeouts", () => {
  test("keep what was printed, the shell and its state, and skip the rest of the line", async () => {
    const { run, runBriefly, out } = await start();
    const pid = await out("kept=1; echo $$");
    expect(await runBriefly("echo hi; sleep 999; echo unreached")).toEqual({
      ...OK,
      stdout: "hi\n",
      exitCode: 124,
      timedOut: true,
    });
    expect(await run("echo $kept $$")).toMatchObject({ stdout: `1 ${pid}`, stderr: "" });
  });

  test.each(["yes", "while :; do :; done", "tail -f /etc/passwd", "sleep 999 & wait", "mkfifo /tmp/p; cat </tmp/p"])(
    "stop `%s`",
    async (command) => {
      const { run, runBriefly } = await start();
      expect(await runBriefly(command)).toMatchObject({ timedOut: true, exitCode: 124 });
      expect(await run("echo ok")).toEqual(OK);
    },
  );

  test.each([
    "STUBBORN",
    "STUBBORN & wait",
    "(STUBBORN &); sleep 999",
    "while :; do STUBBORN; done",
    'su -c "STUBBORN"',
    "STUBBORN | STUBBORN",
  ])("kill a child that ignores INT and TERM, and spare earlier daemons: %s", async (command) => {
    const { machine, run, runBriefly } = await start();
    await run("cp /bin/dash /usr/bin/stubborn; sleep 1000 & setsid -f sleep 1001; (while sleep 0.05; do :; done) &");
    await runBriefly(command.replaceAll("STUBBORN", `stubborn -c 'trap : INT TERM; while :; do :; done'`));
    expect((await machine.processes()).map(({ name }) => name)).not.toContain("stubborn");
    expect((await run("pgrep -cf '^sleep 100[01]'")).stdout).toBe("2\n");
  });

  test("spare a daemon that the step itself started", async () => {
    const { runBriefly, out } = await start();
    await runBriefly("nginx; sleep 999");
    expect(await out("curl -so /dev/null -w '%{http_code}' localhost")).toBe("200");
  });
});

describe("background jobs", () => {
  test("do not hold up their step, and what they print comes with a later one", async () => {
    const { run } = await start();
    expect(await run("mkfifo /tmp/go /tmp/done; (read </tmp/go; echo late; echo >/tmp/done) & echo ok")).toEqual(OK);
    expect((await run("echo >/tmp/go; read </tmp/done")).stdout).toBe("late\n");
  });

  test("outlive the shell, and are never blocked by their own output", async () => {
    const { machine, run } = await start();
    await run("mkfifo /tmp/go; (read </tmp/go; head -c 300000 /dev/zero && touch /tmp/finished) &");
    await run("exit");
    await machine.run(["sh", "-c", "echo >/tmp/go"]);
    await expect.poll(() => machine.files.stat("/tmp/finished"), { timeout: 30_000 }).toBeDefined();
  });

  test("a shell that is killed between steps is replaced without losing a command", async () => {
    const { machine, run, out } = await start();
    const pid = Number(await out("cd /etc; echo $$"));
    await machine.signal(pid, "SIGKILL");
    await expect.poll(() => machine.proc.stat(`${pid}`), { timeout: 30_000 }).toBeUndefined();
    expect(await run("pwd")).toEqual({ ...OK, stdout: "/etc\n" });
  });
});

test("a package with a program in it installs cleanly", async () => {
  const { run } = await start();
  await run(`mkdir -p /tmp/p/DEBIAN /tmp/p/usr/bin; cp /bin/true /tmp/p/usr/bin/tiny
printf 'Package: tiny\\nVersion: 1\\nArchitecture: all\\nMaintainer: none\\nDescription: tiny\\n' >/tmp/p/DEBIAN/control`);
  expect(await run("dpkg-deb -Znone -b /tmp/p /tmp/p.deb && dpkg -i /tmp/p.deb && tiny")).toMatchObject({
    exitCode: 0,
  });
});
