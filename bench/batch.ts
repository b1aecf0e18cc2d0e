import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { guestSize } from "../src/sandbox/backends/vm.ts";
import { TASKS } from "../src/tasks/catalogue/built-in.ts";
import { virtualEnvironment } from "../tests/support/python.ts";
import { meterCpu } from "./cpu.ts";
import { table } from "./figures.ts";
import { startCheckout, startRootgym } from "./servers.ts";

const NATIVE_ROLLOUTS = 512;
const GROUP = 8;
const STEPS = 15;
/** How long a policy is taken to need for a batch's turn. */
const TURN_S = 2;
const BATCH_TIMEOUT_MS = 900_000;

const LOOKING_AROUND = [
  "ls -la /etc/service/",
  "ps aux",
  "df -h",
  "ss -ltnp",
  "tail -n 5 /var/log/*.log",
  "cat /etc/passwd",
];

const beside = (path: string): string => fileURLToPath(new URL(path, import.meta.url));

/** A batch through the Python package's `rollout_func`, with a scripted policy that takes no time. Another built checkout may play it too. */
export async function benchBatch(checkout?: string): Promise<void> {
  process.env.ROOTGYM_NO_KVM = "1";
  const rows = [
    await timeBatch("native", NATIVE_ROLLOUTS),
    ...(checkout ? [await timeBatch("native", NATIVE_ROLLOUTS, checkout)] : []),
    await timeBatch("vm", guestSize({}, false).capacity),
  ];
  const header = ["Host", "Rollouts", "The batch", "Resets", "Steps", "Last step and grading", "CPU a rollout"];
  console.log(`${table([...header, "Cores for 100"], rows)}\n`);
}

async function timeBatch(sandbox: string, rollouts: number, checkout?: string): Promise<string[]> {
  const flags = ["--sandbox", sandbox, "--max-episodes", String(rollouts)];
  const server = await (checkout ? startCheckout(`${checkout}/dist`, flags) : startRootgym(...flags));
  const gauntlet = TASKS.suite("gauntlet").length;
  // Compiles the tasks' C programs.
  await play(server.url, gauntlet, 1);
  const cpuSince = meterCpu(server.pid);
  const phases = await play(server.url, rollouts, rollouts >= GROUP * gauntlet ? GROUP : 1);
  const cpu = cpuSince();
  await server.stop();
  const cpuS = (cpu.server + cpu.machines) / 1000 / rollouts;
  return [
    `\`${sandbox}\`${checkout ? ", the other checkout" : ""}`,
    String(rollouts),
    ...phases.map((seconds) => `${seconds.toFixed(1)} s`),
    `${cpuS.toFixed(3)} s`,
    ((100 * cpuS) / (STEPS * TURN_S)).toFixed(1),
  ];
}

/** Seconds for the whole batch, and then for each phase. Every other rollout ends with the reference solution. */
async function play(url: string, rollouts: number, group: number): Promise<number[]> {
  const scripts = Array.from({ length: rollouts }, (_, at) => {
    const seed = Math.floor(at / group);
    const { info, incident } = TASKS.pick("gauntlet", seed);
    const ending = [...(at % 2 ? incident(seed).solutions[0].commands : []), "submit"];
    const looks = Array.from(
      { length: STEPS - ending.length },
      (_, step) => LOOKING_AROUND[step % LOOKING_AROUND.length],
    );
    return { row: { task: info.id, seed }, commands: [...looks, ...ending], solves: at % 2 === 1 };
  });
  const env = { ...process.env, no_proxy: "127.0.0.1", PYTHONPATH: beside("../client/python") };
  const python = await virtualEnvironment("openenv");
  const running = promisify(execFile)(python, ["-B", beside("batch.py"), url], { env, timeout: BATCH_TIMEOUT_MS });
  running.child.stdin?.end(JSON.stringify(scripts));
  return JSON.parse((await running).stdout) as number[];
}
