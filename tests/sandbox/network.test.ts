import { once } from "node:events";
import { readdirSync } from "node:fs";
import { createServer } from "node:net";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { startFleet } from "../support/fleet.ts";
import { openSystemd } from "../support/gym.ts";
import { useMachines } from "../support/machine.ts";

const { gym } = useMachines();
beforeAll(() => openSystemd(gym()));

const bare = (hostname: string, ...links) => ({ hostname, init: "none" as const, links });
const lan = (last: number, more = {}) => ({ network: "lan", address: `10.0.0.${last}/24`, ...more });
const fleet = (...specs) => startFleet(gym().sandbox, ...specs);
const SLOW = { timeout: 60_000 };

test("each machine has its own disk, processes and ids, and they reach each other", async () => {
  const [a, b] = await fleet(bare("a", lan(1)), bare("b", lan(2)));
  await b.run("echo from b >/srv/index.html; busybox httpd -h /srv");
  expect(await a.out("curl -s 10.0.0.2; ls /srv; pgrep -c busybox")).toBe("from b\n0\n");
  expect(await a.out("cat /proc/self/uid_map")).not.toBe(await b.out("cat /proc/self/uid_map"));
  expect((await a.machine.observe(["curl", "-s", "10.0.0.2"])).stdout).toBe("from b\n");
});

test("subnets meet only at a router, whose firewall and MTU count", async () => {
  const [a, router] = await fleet(
    bare("a", lan(2, { routes: { default: "10.0.0.1" } })),
    bare("router", lan(1), { network: "dmz", address: "10.0.1.1/24" }),
    bare("b", { network: "dmz", address: "10.0.1.2/24", routes: { "10.0.0.0/24": "10.0.1.1" } }),
  );
  await router.run("sysctl net.ipv4.ip_forward=0");
  expect(await a.reaches("10.0.1.2")).toBe(false);
  await router.run("sysctl net.ipv4.ip_forward=1");
  expect(await a.reaches("10.0.1.2", "-s 1400")).toBe(true);
  await router.machine.setPort("dmz", { mtu: 1280 });
  expect([await a.reaches("10.0.1.2", "-s 1400"), await a.reaches("10.0.1.2")]).toEqual([false, true]);
  await router.run("nft 'add table ip t; add chain ip t c { type filter hook forward priority 0; policy drop; }'");
  expect(await a.reaches("10.0.1.2")).toBe(false);
});

test("an address can float, and a machine can take another's", async () => {
  const [client, ...holders] = await fleet(
    bare("client", lan(1)),
    bare("a", lan(2, { floating: ["10.0.0.9"] })),
    bare("b", lan(3)),
  );
  for (const { run } of holders) await run("hostname >/srv/index.html; busybox httpd -h /srv");
  for (const [at, { run, machine }] of holders.entries()) {
    await holders[1 - at].run("ip address del 10.0.0.9/32 dev eth0");
    await run("ip address add 10.0.0.9/32 dev eth0; busybox arping -qUc1 -w1 -I eth0 10.0.0.9");
    await expect.poll(() => client.out("curl -sm2 10.0.0.9"), SLOW).toBe(`${machine.hostname}\n`);
  }
  await holders[0].machine.powerOff();
  await holders[1].run("ip address add 10.0.0.2/32 dev eth0");
  expect(await client.out("curl -sm5 10.0.0.2")).toBe("b\n");
});

test("a cut link stays cut through a reboot, until it is mended", async () => {
  const [a, b] = await fleet(bare("a", lan(1)), bare("b", lan(2)));
  await b.machine.setPort("lan", { isUp: false });
  await b.machine.reboot();
  expect(await a.reaches("10.0.0.2")).toBe(false);
  await b.machine.setPort("lan", { isUp: true });
  await expect.poll(() => a.reaches("10.0.0.2"), SLOW).toBe(true);
  await expect(b.machine.setPort("wan", { isUp: false })).rejects.toThrow("b has no link to wan");
});

test("a machine that reboots comes back on its links, and one that powers off stays off", async () => {
  const [a, b] = await fleet(bare("a", lan(1)), { hostname: "b", init: "systemd", links: [lan(2)] });
  const bootId = () => b.out("cat /proc/sys/kernel/random/boot_id; systemctl is-system-running").catch(() => "");
  const [first] = (await bootId()).split("\n");
  await b.run("touch /root/kept /run/lost; ip link del eth0; systemctl reboot").catch(() => {});
  await expect.poll(bootId, SLOW).toMatch(new RegExp(`^(?!${first}).*\nrunning`));
  expect([await a.reaches("10.0.0.2"), await b.out("ls /root/kept /run/lost")]).toEqual([true, "/root/kept\n"]);

  await b.run("systemctl poweroff").catch(() => {});
  await expect.poll(() => b.machine.isSwitchedOff, SLOW).toBe(true);
  a.machine.revivePeers();
  expect([await a.reaches("10.0.0.2"), b.machine.isUp]).toEqual([false, false]);
  await b.machine.ensureUp();
  await expect.poll(() => a.reaches("10.0.0.2"), SLOW).toBe(true);
});

test("two episodes with the same addresses never meet, and neither reaches the host", async () => {
  const server = createServer((socket) => socket.end("HTTP/1.0 200 OK\r\n\r\n")).listen(0, "127.0.0.1");
  onTestFinished(() => void server.close());
  await once(server, "listening");
  const cards = readdirSync("/sys/class/net");
  const [[a, b], [, other]] = [
    await fleet(bare("a", lan(1)), bare("b", lan(2))),
    await fleet(bare("a", lan(3)), bare("b", lan(4))),
  ];
  const received = () => other.out("cat /sys/class/net/eth0/statistics/rx_packets");
  const before = await received();
  await a.run("ping -qbc3 -i0.01 -W0.2 10.0.0.255; busybox arping -qc1 -w1 -I eth0 10.0.0.4");
  expect([await a.reaches("10.0.0.4"), await received()]).toEqual([false, before]);
  expect(await b.out("cat /sys/class/net/eth0/statistics/rx_packets")).not.toBe("0\n");
  expect((await a.run(`curl -s localhost:${server.address().port}`)).exitCode).toBe(7);
  expect(
    (await a.run("ip link show target-nsid 0 2>&1; ip link set eth0 netnsid 0; ip link show eth0")).stdout,
  ).not.toContain("br0");
  expect(readdirSync("/sys/class/net")).toEqual(cards);
});

test("machines that bridge two networks make no loop", async () => {
  const twoLegged = (name: string, last: number) =>
    bare(name, lan(last), { network: "dmz", address: `10.0.1.${last}/24` });
  const [a, ...bridges] = await fleet(bare("a", lan(1)), twoLegged("b", 2), twoLegged("c", 3));
  const join = "ip link add name br0 up type bridge && ip link set eth0 master br0 && ip link set eth1 master br0";
  for (const { run } of bridges) expect((await run(join)).exitCode).toBe(0);
  await a.run("ping -qbc5 -i0.01 -W0.5 10.0.0.255; sleep 0.5");
  expect(Number(await bridges[0].out("cat /sys/class/net/eth0/statistics/rx_packets"))).toBeLessThan(100);
});

test("a sweep of addresses and a flood of broadcasts leave a neighbour's network working", async () => {
  const [[flooder], [a]] = [
    await fleet(bare("a", lan(1)), bare("b", lan(2))),
    await fleet(bare("a", lan(1)), bare("b", lan(2))),
  ];
  const FLOOD = `import socket
s = socket.socket(type=socket.SOCK_DGRAM); s.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1); s.setblocking(False)
for n in range(4000):
    try: s.sendto(b"x", ("10.0.0.255" if n % 16 else "10.0.0.%d" % (3 + n // 16), 9))
    except OSError: pass`;
  const [flood, reached] = await Promise.all([
    flooder.machine.run(["python3", "-c", FLOOD], { timeoutMs: 20_000 }),
    a.reaches("10.0.0.2", "-W5"),
  ]);
  expect([flood.exitCode, reached]).toEqual([0, true]);
  expect(await a.out("ip neighbour show 10.0.0.2")).toContain("extern_learn");
});
