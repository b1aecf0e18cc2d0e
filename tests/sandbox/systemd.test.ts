import { beforeAll, describe, expect, test } from "vitest";
import { lookAt } from "../../src/graders/look.ts";
import { journalOf } from "../../src/graders/systemd.ts";
import { openSystemd } from "../support/gym.ts";
import { useMachines } from "../support/machine.ts";

const machines = useMachines();
beforeAll(() => openSystemd(machines.gym()));
const start = () => machines.start({ init: "systemd" });

const SLOW = { timeout: 60_000 };
const unit = (name: string, text: string) =>
  `mkdir -p $(dirname /etc/systemd/system/${name}); cat >/etc/systemd/system/${name} <<'END'\n${text}\nEND`;

test("systemd is PID 1, and units, drop-ins, ordering, limits and sandboxing behave", async () => {
  const { run, out } = await start();
  expect(await out("cat /proc/1/comm; systemctl is-system-running; hostname; grep Seccomp: /proc/1/status")).toBe(
    "systemd\nrunning\nbox\nSeccomp:\t2\n",
  );
  await run(unit("first.service", "[Service]\nType=oneshot\nExecStart=/bin/sh -c 'sleep 0.2; echo first >/run/order'"));
  await run(
    unit(
      "job.service",
      `[Unit]\nWants=first.service\nAfter=first.service
[Service]\nType=oneshot\nDynamicUser=yes\nPrivateDevices=yes\nLimitNOFILE=99\nEnvironment=WORD=unit
ExecStart=/bin/sh -c 'echo $WORD $(ulimit -n) $(cat /run/order) $(ls /tmp/mine /etc/passwd 2>&-); touch /var/tmp/a /etc/a 2>&1 || true'`,
    ),
  );
  await run(`touch /tmp/mine; ${unit("job.service.d/a.conf", "[Service]\nEnvironment=WORD=drop-in")}`);
  await run(
    unit(
      "dying.service",
      "[Unit]\nStartLimitBurst=2\nStartLimitIntervalSec=600\n[Service]\nExecStart=/bin/false\nRestart=always\nRestartSec=0",
    ),
  );
  await run("systemctl daemon-reload; systemctl start job dying");
  await expect
    .poll(() => out("journalctl -o cat -u job"), SLOW)
    .toMatch(/^drop-in 99 first \/etc\/passwd\ntouch: cannot touch '\/etc\/a': Read-only file system$/m);
  await expect.poll(() => out("journalctl -o cat -u dying"), SLOW).toContain("Start request repeated too quickly");
});

test("timers and sockets start their services, and the journal outlasts a reboot", async () => {
  const { run, out } = await start();
  await run(unit("echo.socket", "[Socket]\nListenStream=7000\nAccept=yes"));
  await run(unit("echo@.service", "[Service]\nExecStart=/bin/echo activated\nStandardInput=socket"));
  await run(
    "systemctl start echo.socket; systemd-run --unit soon --on-active=100ms --timer-property=AccuracySec=1ms touch /run/fired",
  );
  expect(await out("cat </dev/tcp/127.0.0.1/7000")).toBe("activated\n");
  await expect.poll(() => out("ls /run/fired"), SLOW).toBe("/run/fired\n");
  // systemctl complains if the bus stops before logind's reply has come.
  expect(await run("logger before the reboot; echo said; systemctl reboot 2>/dev/null")).toMatchObject({
    stdout: "said\n",
    stderr: "The machine has rebooted.\n",
  });
  expect(await out("journalctl -b -1 -o cat; ls /run/fired")).toMatch(/before the reboot\n(?!.*\/run\/fired\n$)/s);
  expect((await run("poweroff")).stderr).toContain("powered off");
  expect(await out("systemctl is-system-running")).toBe("running\n");
});

test("a grader reads units and logs without the machine's own tools", async () => {
  const { machine, run } = await start();
  await run(
    unit(
      "talker.service",
      "[Service]\nExecStart=/bin/sh -c 'echo hello; exec sleep 999'\n[Install]\nWantedBy=multi-user.target",
    ),
  );
  await run(
    "systemctl enable --now talker; ln -s /dev/null /etc/systemd/system/cron.service; ln -sf true /usr/bin/journalctl; ln -sf true /usr/bin/systemctl",
  );
  const look = lookAt(machine, "as-left", 0);
  const { supervisor } = look;
  await expect.poll(() => journalOf(look, "talker"), SLOW).toMatch(/^hello$/m);
  await expect
    .poll(
      async () => (await supervisor.processesOf(look, "talker", await look.processes())).map(({ name }) => name),
      SLOW,
    )
    .toEqual(["sleep"]);
  expect(
    await Promise.all(["talker", "nginx", "cron", "absent"].map((name) => supervisor.standingOf(look, name))),
  ).toEqual([
    { isInstalled: true, isEnabled: true },
    { isInstalled: true, isEnabled: false },
    { isInstalled: true, isEnabled: false },
    { isInstalled: false, isEnabled: false },
  ]);
});

describe("its root", () => {
  test("cannot raise its limits through its cgroups, or make them without end", async () => {
    const { machine, out } = await start();
    const script = `cd /sys/fs/cgroup; cat cgroup.controllers
for file in cgroup.max.descendants cgroup.max.depth pids.max memory.max; do echo max 2>&- >$file && echo wrote $file; done
echo +pids 2>&- >cgroup.subtree_control && echo enabled
mkdir -p $(seq -s/ 50) .hidden g{1..3000} 2>&-; find . -type d | wc -l`;
    expect(Number(await out(script))).toBeLessThanOrEqual(200);
    await machine.reboot();
    expect(await out("systemctl is-system-running; ls -d /sys/fs/cgroup/g1")).toBe("running\n");
  });

  test("cannot hold up a reboot by freezing or stopping what must end", async () => {
    const { machine, run, out } = await start();
    await run(
      unit("stubborn.service", "[Service]\nExecStart=/bin/sleep 999\nExecStop=/bin/sleep 999\nTimeoutStopSec=infinity"),
    );
    await run("systemctl start stubborn; echo 1 >/sys/fs/cgroup/system.slice/cgroup.freeze");
    await machine.reboot();
    expect(await out("systemctl is-system-running")).toBe("running\n");
  });

  test("can remove systemd, and still has a shell", async () => {
    const { machine, run, out } = await start();
    await run("rm /sbin/init");
    await machine.reboot();
    expect(await out("cat /proc/1/comm")).toBe("init\n");
  });
});
