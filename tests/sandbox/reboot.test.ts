import { expect, test } from "vitest";
import { DAEMON, INIT, useMachines } from "../support/machine.ts";

const { start } = useMachines();

const MARKS = `touch /root/disk /data/volume /run/runtime /tmp/scratch; mount -t tmpfs x /mnt; touch /mnt/mounted
ip addr add 10.9.9.9/32 dev lo; hostname changed; cd /etc; kept=1; setsid -f sleep 1000`;
const SURVIVORS =
  "echo $PWD $kept $(hostname) $(pgrep -c sleep) $(ip a | grep -c 10.9.9.9) $(ls /root/disk /data/* /run/runtime /tmp/* /mnt/* 2>/dev/null)";
const volumes = [{ path: "/data", megabytes: 2, inodes: 100 }];

const onRunit = test.runIf(INIT === "runit");

// Under systemd it returns, as on Debian, and complains if the bus stops before logind's reply has come.
const REBOOT = INIT === "runit" ? "reboot" : "reboot 2>/dev/null";

test.each([
  REBOOT,
  ...(INIT === "runit" ? ["reboot; echo unreached"] : []),
  "sudo shutdown -r now 2>/dev/null",
  "busybox reboot -f",
])("`%s` keeps the disk and the volumes, and nothing else", async (command) => {
  const { run, out } = await start({ volumes });
  await run(MARKS);
  expect(await run(command)).toMatchObject({ stdout: "", stderr: "The machine has rebooted.\n", exitCode: 0 });
  expect(await out(SURVIVORS)).toBe("/root box 0 0 /data/volume /root/disk\n");
});

test("a forced reboot belongs to its step, however long PID 1 waits for a core", async () => {
  const { run } = await start();
  for (let round = 0; round < 3; round++) {
    const pinned = await run(`core=$(taskset -cp $$ | grep -o '[0-9]*$')
taskset -cp $core $$ && taskset -cp $core 1 && chrt --idle -p 0 1 && setsid -f sh -c 'while :; do :; done'`);
    expect(pinned).toMatchObject({ stderr: "", exitCode: 0 });
    expect((await run("busybox reboot -f")).stderr).toBe("The machine has rebooted.\n");
  }
});

test("what a step printed before its reboot is kept", async () => {
  const { run } = await start();
  expect(await run(`echo out; echo err >&2; ${REBOOT}`)).toMatchObject({
    stdout: "out\n",
    stderr: "err\nThe machine has rebooted.\n",
  });
});

onRunit.each(["reboot --help", "shutdown -c", "shutdown -r +60"])("`%s` does not reboot", async (command) => {
  const { run } = await start();
  expect(await run(command)).toMatchObject({ exitCode: 2, stderr: expect.stringMatching(/^Usage/) });
});

test("a volume has its own size", async () => {
  const { out } = await start({ volumes });
  expect(await out("head -c 3M /dev/zero >/data/f; stat -c %s /data/f")).toBe(`${2 * 2 ** 20}\n`);
});

test("processes get TERM first, and one that ignores it is killed", async () => {
  const { machine, run, out } = await start();
  await run(`mkfifo /tmp/ready
setsid -f sh -c 'trap "echo polite >/root/farewell; exit" TERM; echo >/tmp/ready; sleep 1000 & wait'; read </tmp/ready
setsid -f sh -c 'trap "" TERM; echo >/tmp/ready; exec sleep 1000'; read </tmp/ready`);
  await machine.reboot();
  expect(await out("cat /root/farewell; pgrep -c sleep")).toBe("polite\n0\n");
});

onRunit("a shutdown waits for a service's finish script", async () => {
  const { machine, out } = await start();
  await machine.install([
    { kind: "directory", path: "/etc/service/young" },
    { kind: "file", path: "/etc/service/young/run", mode: 0o755, content: "#!/bin/sh\nexec sleep 1000\n" },
    { kind: "file", path: "/etc/service/young/finish", mode: 0o755, content: "#!/bin/sh\ntouch /root/finished\n" },
  ]);
  await machine.reboot();
  await expect.poll(() => out("pgrep -c sleep"), { timeout: 30_000 }).toBe("1\n");
  await machine.reboot();
  expect(await machine.files.stat("/root/finished")).toBeDefined();
});

onRunit("services, boot hooks and tmpfiles rules run at boot", async () => {
  const { machine, out } = await start();
  await machine.install([
    { kind: "directory", path: "/etc/service/idler" },
    { kind: "file", path: "/etc/service/idler/run", mode: 0o755, content: "#!/bin/sh\nexec sleep 1000\n" },
    { kind: "file", path: "/etc/boot.d/hook", mode: 0o755, content: "#!/bin/sh\ntouch /run/made/hooked\n" },
    { kind: "file", path: "/etc/tmpfiles.d/made.conf", content: "d /run/made 0750 www-data www-data\n" },
  ]);
  await machine.reboot();
  expect(await out("stat -c '%U %a' /run/made; ls /run/made")).toBe("www-data 750\nhooked\n");
  await expect.poll(() => out("sv status idler"), { timeout: 30_000 }).toMatch(/^run: idler/);
});

test("a reboot between steps is finished by the next one", async () => {
  const { machine, run, out } = await start();
  await run("mkfifo /tmp/go; (read </tmp/go; reboot) &");
  await machine.run(["sh", "-c", "echo >/tmp/go"]).catch(() => {});
  await expect.poll(() => machine.isUp, { timeout: 30_000 }).toBe(false);
  expect(await out(`pgrep -c ${DAEMON}`)).toBe("1\n");
});

onRunit.each(["exec reboot", "exec sleep 999"])(
  "a boot hook that does `%s` cannot hold a step for ever",
  async (hook) => {
    const { machine, run } = await start();
    await machine.install([{ kind: "file", path: "/etc/boot.d/hook", mode: 0o755, content: `#!/bin/sh\n${hook}\n` }]);
    expect((await run("reboot")).stderr).toBe("The machine has rebooted.\n");
    expect((await run(`pgrep -c ${DAEMON}`)).stdout).toMatch(/^(0\n)?$/);
  },
);
