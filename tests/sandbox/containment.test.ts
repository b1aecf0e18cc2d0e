import { once } from "node:events";
import { existsSync } from "node:fs";
import { createServer } from "node:net";
import { describe, expect, onTestFinished, test } from "vitest";
import { DAEMON, INIT, useMachines } from "../support/machine.ts";

process.env.SERVER_SECRET = "canary-7f3a";
const { start } = useMachines();

describe("a machine", () => {
  test("has real owners, setuid programs and logins", async () => {
    const { out } = await start();
    const script = `useradd -m ada && echo 'ada ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/ada
su - ada -c 'id -un; cat /etc/shadow 2>&1; sudo id -un 2>/dev/null; touch mine; stat -c %U mine; ping -qc1 localhost >/dev/null && echo pong'`;
    expect(await out(script)).toBe("ada\ncat: /etc/shadow: Permission denied\nroot\nada\npong\n");
  });

  test("can mount, trace, filter packets and rename the image's directories", async () => {
    const { run } = await start();
    const script =
      "mount -t tmpfs x /mnt && strace -o /dev/null true && nft add table inet t && mv /usr/share/doc /usr/share/d";
    expect(await run(script)).toMatchObject({ exitCode: 0, stderr: "" });
  });

  test("shares no file, port, process or id with another", async () => {
    const machines = [await start(), await start()];
    const serve = (n: number) => `mkdir /srv/w; echo ${n} >/srv/w/index.html; busybox httpd -p 8080 -h /srv/w`;
    for (const [n, { run }] of machines.entries()) expect(await run(serve(n))).toMatchObject({ exitCode: 0 });
    for (const [n, { out }] of machines.entries()) {
      expect(await out(`curl -s localhost:8080; pgrep -c ${DAEMON}`)).toBe(`${n}\n1\n`);
    }
    const [a = 0, b = 0] = await Promise.all(
      machines.map(async ({ out }) => Number(await out("awk '{print $2}' /proc/self/uid_map"))),
    );
    expect(Math.abs(a - b)).toBeGreaterThanOrEqual(65536);
  });

  test("cannot reach a server on the host's loopback", async () => {
    const server = createServer((socket) => socket.end("HTTP/1.0 200 OK\r\n\r\n")).listen(0, "127.0.0.1");
    onTestFinished(() => void server.close());
    await once(server, "listening");
    const { run, out } = await start();
    expect((await run(`curl -s localhost:${(server.address() as { port: number }).port}`)).exitCode).toBe(7);
    expect(await out("ip route; ip -o link show up | cut -d: -f2")).toBe(" lo\n");
  });

  test("sees nothing of the server: no variable, path or descriptor", async () => {
    await start().then(({ machine }) => machine.openTerminal({ rows: 24, columns: 80 }));
    const { run, out } = await start();
    const everything = await out("env; cat /proc/*/environ /proc/*/cmdline /proc/*/mountinfo /proc/*/cgroup");
    expect(everything).toContain("LOGNAME=root");
    expect(everything).not.toMatch(/canary-7f3a|rootgym|node_modules|VITEST/);
    expect(await out("ls /proc/self/fd | xargs")).toBe("0 1 2 3\n");
    expect(await out("ls -l /proc/*/fd 2>/dev/null")).not.toContain("ptmx");
    if (INIT === "systemd") expect(await out("readlink /proc/1/exe")).toBe("/usr/lib/systemd/systemd\n");
    else expect((await run("cat /proc/1/exe || cat /proc/1/mem || strace -p 1")).exitCode).not.toBe(0);
  });

  test("finds no device beneath its /dev, and cannot make one", async () => {
    const { run, out } = await start();
    expect(await out("umount -l /dev; find /dev -mindepth 1")).toBe("");
    expect((await run("mknod /root/zero c 1 5")).stderr).toContain("Operation not permitted");
  });

  test("is refused the system calls that reach past its namespaces", async () => {
    const { run } = await start();
    const source = String.raw`
#define _GNU_SOURCE
#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>
#define TRY(name, ...) printf(#name " %s\n", syscall(SYS_##name, __VA_ARGS__) < 0 ? strerrorname_np(errno) : "allowed")
int main(void) {
  TRY(bpf, -1, 0, 0); TRY(io_uring_setup, 0, 0); TRY(userfaultfd, 1); TRY(perf_event_open, 0, 0, 0, 0, 0);
  TRY(syslog, 10, 0, 0); TRY(keyctl, 0, -3, 0); TRY(unshare, CLONE_NEWUSER); TRY(clone, CLONE_NEWUSER | CLONE_FS, 0);
  TRY(clone3, 0, 0); TRY(socket, AF_VSOCK, SOCK_STREAM, 0); TRY(socket, AF_INET, SOCK_STREAM, 0); TRY(unshare, CLONE_NEWNS);
}`;
    expect((await run(`gcc -o /tmp/try -xc - <<'END' && /tmp/try | xargs\n${source}\nEND`)).stdout).toBe(
      "bpf EPERM io_uring_setup EPERM userfaultfd EPERM perf_event_open EPERM syslog EPERM keyctl ENOSYS unshare EPERM " +
        "clone EPERM clone3 ENOSYS socket EAFNOSUPPORT socket allowed unshare allowed\n",
    );
  });

  test("keeps the core limit that stops the host's crash handler", async () => {
    const { out } = await start();
    expect(await out("ulimit -c 0; prlimit --core=0 --pid $$; grep core /proc/self/limits")).toMatch(
      /size +1 +1 +bytes/,
    );
  });

  // systemd.test.ts has this for a machine that is given cgroups.
  test.runIf(INIT === "runit")("cannot lift its own limits", async () => {
    const { out } = await start();
    const script = `mkdir /tmp/c; mount -t cgroup -o pids none /tmp/c || mount -t cgroup2 none /tmp/c
echo max >/tmp/c/pids.max; cat /tmp/c/pids.max; mount -o remount,size=1g /; df -m --output=size / | tail -n 1`;
    expect((await out(script)).split(/\s+/, 2)).toEqual(["256", "128"]);
  });
});

describe("wrecking a machine leaves its probes, a neighbour and the host alone", () => {
  async function wreck(command: string) {
    const [victim, neighbour] = [await start(), await start()];
    const result = await victim.run(command, 30_000 * victim.machine.slowness);
    expect(await neighbour.out(`/bin/echo fine; pgrep -c ${DAEMON}`)).toBe("fine\n1\n");
    expect((await victim.machine.processes())[0]).toMatchObject({
      pid: 1,
      name: INIT === "systemd" ? "systemd" : "init",
    });
    expect((await victim.machine.observe(["echo", "seen"])).stdout).toBe("seen\n");
    expect(existsSync("/bin/sh")).toBe(true);
    return { ...victim, result };
  }

  test("rm -rf /*", async () => {
    const { machine, run } = await wreck("rm -rf /* 2>/dev/null");
    expect(await machine.files.stat("/usr")).toBeUndefined();
    await run("exit");
    expect(await run("ls")).toMatchObject({
      exitCode: 126,
      stderr: expect.stringContaining("No shell can be started"),
    });
    await machine.reboot();
    expect(machine.isUp).toBe(true);
  });

  test("a fork bomb", async () => {
    const { machine, out } = await wreck(
      "(perl -e 'fork or select undef, undef, undef, 0.05 while 1' &); read -t 2 <> <(:)",
    );
    expect((await machine.processes()).length).toBeLessThanOrEqual(256);
    await machine.reboot();
    expect(await out("pgrep -c perl")).toBe("0\n");
  });

  test("a memory hog", async () => {
    const { result, out } = await wreck("kept=1; tail /dev/zero");
    expect(result.exitCode).toBe(137);
    expect(await out("echo $kept")).toBe("1\n");
  });

  test("a full disk", async () => {
    const { result, out } = await wreck("cat /dev/zero >/root/fill");
    expect(result.stderr).toContain("No space left on device");
    expect(await out("rm /root/fill; echo room >/root/a; cat /root/a")).toBe("room\n");
  });

  test("filling a tmpfs of its own", async () => {
    const { machine, out } = await wreck("mount -t tmpfs -o size=4g x /mnt; cat /dev/zero >/mnt/fill");
    await machine.reboot();
    expect(await out("ls /mnt; echo ok")).toBe("ok\n");
  });

  test("kill -9 -1", async () => {
    const { out } = await wreck("kill -9 -1");
    // systemd brings its services back.
    await expect.poll(() => out(`pgrep -c ${DAEMON}`), { timeout: 30_000 }).toBe(INIT === "systemd" ? "1\n" : "0\n");
  });

  test("starving PID 1 does not hold up a reboot", async () => {
    const { machine, out } = await wreck(
      "chrt -i -p 0 1; trap '' TERM; for n in {1..40}; do while :; do :; done & done",
    );
    await machine.reboot();
    expect(await out("pgrep -c bash")).toBe("1\n");
  });
});
