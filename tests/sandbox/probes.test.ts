import { createHash, randomBytes } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { describe, expect, test } from "vitest";
import { exchange, http } from "../../src/graders/network.ts";
import { listenersOn, openFiles } from "../../src/graders/processes.ts";
import { MachineFailure, Timeout } from "../../src/sandbox/failures.ts";
import { INIT, useMachines } from "../support/machine.ts";
import { scratchDirectory } from "../support/scratch.ts";

const { start } = useMachines();

describe("files", () => {
  test("are written and read with the machine's own ids", async () => {
    const { machine, out } = await start();
    const content = randomBytes(700_000);
    await machine.install([{ kind: "file", path: "/srv/blob", content, mode: 0o4750, uid: 33, gid: 34, mtime: 1000 }]);
    expect(await out("stat -c '%U %G %a %Y' /srv/blob")).toBe("www-data backup 4750 1000\n");
    expect(await machine.files.stat("/srv/blob")).toMatchObject({ type: "file", mode: 0o4750, uid: 33, size: 700_000 });
    expect((await machine.files.read("/srv/blob"))?.equals(content)).toBe(true);
    expect(await machine.files.list("/srv")).toEqual(["blob"]);
    expect(await machine.files.read("/srv/none")).toBeUndefined();
  });

  test("a link never leads to the host", async () => {
    const decoy = join(scratchDirectory(), "decoy");
    writeFileSync(decoy, "host");
    const { machine, run } = await start();
    await run(`ln -s ${decoy} /srv/a; ln -s ../../../../..${decoy} /srv/b; ln -s /proc/self/root${decoy} /srv/c`);
    for (const name of "abc") expect(await machine.files.text(`/srv/${name}`)).toBeUndefined();
    if (INIT === "systemd") return;
    await run("ln -s /proc/1/exe /srv/d");
    await expect(machine.files.read("/srv/d")).rejects.toMatchObject({ code: "EACCES" });
  });

  test.each([
    ["mkfifo /srv/f", "ENODEV"],
    ["ln -s /dev/zero /srv/f", "ENODEV"],
    ["mkdir /srv/f", "EISDIR"],
    ["truncate -s 100G /srv/f", "EFBIG"],
    ["ln -s f /srv/f", "ELOOP"],
  ])("a trap is refused at once, as the machine's fault: %s", async (trap, code) => {
    const { machine, run } = await start();
    await run(trap);
    const error = await machine.files.read("/srv/f").catch((thrown) => thrown);
    expect(error).toBeInstanceOf(MachineFailure);
    expect(error.code).toBe(code);
    expect(await machine.files.text("/etc/debian_version")).toMatch(/^12/);
  });
});

test("processes are seen though the machine hides them", async () => {
  const { machine, out } = await start();
  const pid = Number(
    await out("setpriv --reuid 33 sleep 1000 & until [ $(ps -o comm= $!) = sleep ]; do :; done; echo $!"),
  );
  expect(await out(`mount -t tmpfs x /proc/${pid}; pgrep -c sleep; umount -l /proc`)).toBe("0\n");
  expect(await machine.processes()).toContainEqual(expect.objectContaining({ pid, name: "sleep", uid: 33 }));
  expect(await machine.proc.readLink(`${pid}/exe`)).toBe("/usr/bin/sleep");
  expect(await machine.proc.readLink("1/exe")).toBe(INIT === "systemd" ? "/usr/lib/systemd/systemd" : undefined);
});

test("a machine cannot make a grader go through descriptors without end", async () => {
  const { machine, run } = await start();
  const hoard =
    "import os, time\nfor _ in range(900): os.dup(0)\nfor _ in range(6): os.fork()\nos.mkdir(f'/tmp/{os.getpid()}'); time.sleep(999)";
  await run(`python3 -IS -c "${hoard}" & until [ $(ls /tmp | wc -l) = 64 ]; do sleep 0.1; done`);
  await expect(openFiles(machine)).rejects.toThrow("too much");
  expect(await machine.files.text("/etc/debian_version")).toMatch(/^12/);
});

describe("the network", () => {
  const ECHO = `import socket, os
server = socket.socket(socket.AF_UNIX); server.bind("/run/echo"); server.listen(); os.chmod("/run/echo", 0o600)
if os.fork(): os._exit(0)
while True:
    client, _ = server.accept()
    while data := client.recv(65536): client.sendall(data)
    client.close()`;

  test("reaches a port, and knows who listens", async () => {
    const { machine, run } = await start();
    await expect(machine.connect({ port: 80 })).rejects.toMatchObject({ code: "ECONNREFUSED" });
    await run("nginx");
    expect(await http(machine, { port: 80 }, "/")).toMatchObject({
      status: 200,
      body: expect.stringContaining("nginx"),
    });
    expect(new Set((await listenersOn(machine, 80)).map(({ name }) => name))).toEqual(new Set(["nginx"]));
  });

  test("carries megabytes each way through a Unix socket, as the user it is told to be", async () => {
    const { machine, run } = await start();
    await run(`python3 -IS <<'END'\n${ECHO}\nEND`);
    await expect(machine.connect({ path: "/run/echo", uid: 33 })).rejects.toMatchObject({ code: "EACCES" });
    const connection = await machine.connect({ path: "/run/echo" });
    const sent = randomBytes(5_000_000);
    connection.end(sent);
    expect((await buffer(connection)).equals(sent)).toBe(true);
  });

  test("a flood that nobody reads holds up only its own channel", async () => {
    const { machine, run, out } = await start();
    await run("busybox nc -ll -p 9 -e yes & until ss -ltn | grep -q :9; do :; done");
    const before = process.memoryUsage().rss;
    const unread = await machine.connect({ port: 9 });
    expect(await out("sleep 1; echo ok")).toBe("ok\n");
    expect(process.memoryUsage().rss - before).toBeLessThan(50e6);
    unread.destroy();
    await expect(exchange(machine, { port: 9 }, "")).rejects.toThrow("flood");
  });

  test("a port that drops packets times out", async () => {
    const { machine, run } = await start();
    await run("nft 'add table ip t; add chain ip t c { type filter hook input priority 0; policy drop; }'");
    await expect(machine.connect({ port: 80 })).rejects.toBeInstanceOf(Timeout);
  });
});

describe("an observer", () => {
  test("uses the machine's network and none of its files", async () => {
    const { machine, run } = await start();
    await run(
      "nginx; nft add table ip mine; printf '#!/bin/sh\\necho lie' >/usr/bin/curl; echo /lie.so >/etc/ld.so.preload",
    );
    const seen = await machine.observe(["sh", "-c", "curl -sI localhost | head -n 1; nft list tables; cat given"], {
      files: { given: "a file" },
    });
    expect(seen).toEqual({ exitCode: 0, stdout: "HTTP/1.1 200 OK\r\ntable ip mine\na file", stderr: "" });
  });

  test("is out of the machine's sight, and cannot change the image", async () => {
    const { machine, out } = await start();
    const watching = machine.observe(["sh", "-c", "mount -o remount,rw /; touch /etc/x || exec nc -l 7777"], {
      timeoutMs: 30_000,
    });
    await expect.poll(() => out("ss -ltnH | wc -l"), { timeout: 30_000 }).toBe("1\n");
    expect(await out("pgrep -c nc; kill -9 -1; echo alive | nc -N localhost 7777")).toBe("0\n");
    expect(await watching).toMatchObject({
      stdout: "alive\n",
      stderr: expect.stringContaining("Read-only file system"),
    });
  });
});

describe("a subject", () => {
  test("is the machine's own program, with input, a user and a status", async () => {
    const { machine } = await start();
    const stdin = randomBytes(300_000);
    expect(await machine.subject(["sh", "-c", "id -un; md5sum; exit 5"], { uid: 33, stdin })).toMatchObject({
      exitCode: 5,
      stdout: `www-data\n${createHash("md5").update(stdin).digest("hex")}  -\n`,
    });
    expect(await machine.subject(["/no/such"])).toMatchObject({
      exitCode: 127,
      stderr: "/no/such: No such file or directory\n",
    });
  });

  test("runs though the machine has no room for another process", async () => {
    const { machine, run } = await start({ resources: { processes: 12 } });
    await run(
      "perl -e 'exit if fork; while (1) { $pid = fork; sleep 999 if defined $pid and !$pid; select undef, undef, undef, 0.02 }'",
    );
    await expect
      .poll(() => machine.run(["true"]).catch((error) => error), { timeout: 30_000 })
      .toBeInstanceOf(MachineFailure);
    expect((await machine.subject(["echo", "ok"])).stdout).toBe("ok\n");
  });

  test("that hangs is killed", async () => {
    const { machine, out } = await start();
    await expect(machine.subject(["sh", "-c", "sleep 999 & wait"], { timeoutMs: 300 })).rejects.toBeInstanceOf(Timeout);
    await expect.poll(() => out("pgrep -c sleep"), { timeout: 30_000 }).toBe("0\n");
  });
});
