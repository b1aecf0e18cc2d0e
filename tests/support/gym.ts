import { readlinkSync } from "node:fs";
import { Gym, type GymOptions } from "../../src/episode/gym.ts";
import type { Sandbox } from "../../src/sandbox/machine.ts";
import { SANDBOX } from "./privileges.ts";

const FACTS = `readlink /proc/self/ns/mnt /proc/self/ns/pid /proc/self/ns/net; cat /proc/self/uid_map
grep Seccomp: /proc/self/status
mkdir /tmp/cg; for c in memory pids; do
  mount -t cgroup -o $c none /tmp/cg 2>/dev/null || mount -t cgroup2 none /tmp/cg
  cat /tmp/cg/memory.limit_in_bytes /tmp/cg/memory.max /tmp/cg/pids.max 2>/dev/null; umount /tmp/cg
done`;

const MEET_LIMIT = "exec 2>&1; mkfifo /tmp/never; for n in $(seq 300); do read line </tmp/never & done";

/** Tests wreck machines, so none starts before one has shown that it is apart from the host and has its limits. */
export async function assertSandboxed(sandbox: Sandbox, init?: "systemd"): Promise<void> {
  const machine = await sandbox.create({ hostname: "probe", init });
  try {
    const { stdout } = await machine.run(["sh", "-c", FACTS]);
    const lines = stdout.split("\n");
    const ours = ["mnt", "pid", "net"].map((kind) => readlinkSync(`/proc/self/ns/${kind}`));
    const isApart = sandbox.kind === "vm" || ours.every((namespace) => !lines.includes(namespace));
    const isConfined = /^\s*0\s+\d{10}\s+65536$/m.test(stdout) && lines.includes("Seccomp:\t2");
    // Under cgroup v2, a systemd machine sees only the subtree below the cgroup that has its limits.
    const hasLimits =
      (lines.includes(String(512 * 2 ** 20)) && lines.includes("256")) ||
      (init === "systemd" &&
        (await machine.run(["sh", "-c", MEET_LIMIT], { timeoutMs: 60_000 })).stdout.includes("Cannot fork"));
    if (!isApart || !isConfined || !hasLimits) throw new Error(`Machines are not sandboxed:\n${stdout}`);
  } finally {
    await machine.destroy();
  }
}

export async function openGym(options?: GymOptions): Promise<Gym> {
  const gym = await Gym.open({ sandbox: SANDBOX, ...options });
  await assertSandboxed(gym.sandbox);
  return gym;
}

export async function openSystemd({ sandbox }: Gym): Promise<void> {
  await sandbox.prepareSystemd();
  await assertSandboxed(sandbox, "systemd");
}
