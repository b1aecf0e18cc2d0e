import { readdirSync, readFileSync } from "node:fs";
import { basename } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { candidates } from "../../src/sandbox/backends/open.ts";
import { Cache } from "../../src/sandbox/build/cache.ts";
import { HostFailure, MachineFailure } from "../../src/sandbox/failures.ts";
import { footprintOf } from "../server/footprint.ts";
import { useMachines } from "../support/machine.ts";
import { SANDBOX } from "../support/privileges.ts";

const { gym, start } = useMachines();

describe.runIf(SANDBOX === "native")("on the host", () => {
  test("a machine's ids are claimed where every other launcher can see it", async () => {
    const { out } = await start();
    const firstId = (await out("awk '{print $2}' /proc/self/uid_map")).trim();
    expect(readFileSync("/proc/net/unix", "utf8")).toContain(`@rootgym-ids-${firstId}`);
  });

  test("a launcher that is lost at its first machine is given one more try", async () => {
    const [native] = candidates({ sandbox: "native" }, new Cache());
    const openLosing = async (count) => {
      const sandbox = await native.prepare();
      onTestFinished(() => sandbox.close());
      const { connect } = sandbox;
      sandbox.connect = () => {
        const transport = connect();
        if (count-- > 0) transport.input.once("data", () => setImmediate(() => transport.input.destroy()));
        return transport;
      };
      await sandbox.open([]);
      return sandbox.slowness;
    };
    expect(await openLosing(1)).toBeGreaterThanOrEqual(1);
    await expect(openLosing(2)).rejects.toThrow(HostFailure);
  });

  test("a keeper that dies while it boots leaves no cgroup behind", async () => {
    await start();
    const groups = footprintOf(process.pid).cgroups.filter((path) => basename(path).startsWith("rootgym-"));
    const below = () => groups.flatMap((path) => readdirSync(path)).filter((name) => /^\d+-/.test(name));
    const before = below();
    const volumes = [{ path: "/etc/passwd/volume", megabytes: 1, inodes: 9 }];
    await expect(gym().sandbox.create({ hostname: "doomed", volumes })).rejects.toThrow("mount the volume");
    expect(before.length).toBeGreaterThan(0);
    await expect.poll(() => below().filter((name) => !before.includes(name)), { timeout: 20_000 }).toEqual([]);
  });
});

test("what waits in a machine's sockets is limited", async () => {
  const { out } = await start({ resources: { memoryMegabytes: 128 } });
  const megabytes = await out(`python3 -c '
import socket
server, held, total = socket.create_server(("127.0.0.1", 0)), [], 0
for _ in range(100):
    client = socket.create_connection(server.getsockname())
    held += [client, server.accept()[0]]
    client.setblocking(False)
    try:
        while True: total += client.send(bytes(1 << 16))
    except OSError: print(total >> 20, flush=True)
' | tail -n 1`);
  expect(Number.parseInt(megabytes, 10)).toBeLessThan(128);
});

test.each([Number.NaN, -2, 1.5, 70_000_000])(
  "a probe that is handed the number %d blames the machine",
  async (number) => {
    const { machine } = await start();
    for (const probe of [
      () => machine.connect({ port: number }),
      () => machine.connect({ port: 80, uid: number }),
      () => machine.connect({ port: 80, host: String(number) }),
      () => machine.subject(["true"], { gid: number }),
      () => machine.signal(number, "SIGCONT"),
      () => machine.install([{ kind: "file", path: "/srv/x", uid: number }]),
    ])
      await expect(probe()).rejects.toThrow(MachineFailure);
    expect(await machine.subject(["true"])).toMatchObject({ exitCode: 0 });
  },
);

test("a snapshot shows what differs from the image, beneath any mount, and the image stays readable", async () => {
  const { machine, run } = await start({ volumes: [{ path: "/srv/v", megabytes: 1, inodes: 99 }] });
  await run("echo new >/etc/motd; chmod 600 /etc/issue; rm /etc/shells; touch /srv/v/x; mount -t tmpfs x /etc");
  const snapshot = await machine.snapshot(99);
  expect(snapshot.get("/etc/motd")).toMatchObject({ content: Buffer.from("new\n"), hasImagesContent: false });
  expect(snapshot.get("/etc/issue")).toMatchObject({
    now: { mode: 0o600 },
    image: { mode: 0o644 },
    hasImagesContent: true,
  });
  expect(snapshot.get("/etc/shells")).toMatchObject({ now: undefined, image: { type: "file" } });
  expect(snapshot.get("/srv/v/x")).toMatchObject({ now: { type: "file", uid: 0 }, isOnVolume: true });
  expect(snapshot.has("/etc/passwd")).toBe(false);
  expect(await machine.image.text("/../etc/shells")).toContain("/bin/sh");
  expect(await machine.files.text("/etc/shells")).toBeUndefined();
});
