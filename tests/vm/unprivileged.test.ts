import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, readFileSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { RemoteGym } from "../../src/client/remote-gym.ts";
import { Cache } from "../../src/sandbox/build/cache.ts";
import { TASKS } from "../../src/tasks/catalogue/built-in.ts";
import { playOut } from "../support/episodes.ts";
import { childrenNamed, isRunning } from "../support/host-processes.ts";
import { CAN_RUN_NATIVE } from "../support/privileges.ts";
import { scratchDirectory } from "../support/scratch.ts";

const SERVE = "dist/cli/main.js serve --port 0";

/** As in a locked-down container. The mounts are private, and put what it needs where uid 1000 can reach it. */
const AS_UID_1000 = `set -e
mkdir "$0/app" "$0/cache"; touch "$0/node"
mount --rbind . "$0/app"; mount --bind "$2" "$0/cache"; mount --bind "$1" "$0/node"
[ ! -e /dev/kvm ] || mount --bind "$0/node" /dev/kvm
for path in / "$0/app" "$0/cache"; do mount -o remount,bind,ro "$path"; done
cd "$0/app"
exec setpriv --reuid 1000 --regid 1000 --clear-groups --no-new-privs --bounding-set -all --inh-caps -all \
  env -i PATH=/usr/bin:/bin "$0/node" ${SERVE} --cache-dir "$0/cache"`;

function serveUnprivileged() {
  const scratch = scratchDirectory();
  chmodSync(scratch, 0o755);
  const child = CAN_RUN_NATIVE
    ? spawn("unshare", ["--mount", "sh", "-c", AS_UID_1000, scratch, process.execPath, new Cache().directory])
    : spawn("setpriv", ["--no-new-privs", process.execPath, ...SERVE.split(" ")]);
  const exited = once(child, "close");
  onTestFinished(async () => {
    child.kill("SIGKILL");
    await exited;
  });
  let output = "";
  for (const stream of [child.stdout, child.stderr]) {
    stream.on("data", (text) => {
      output += text;
    });
  }
  return { child, output: () => output };
}

test("with no privileges, the server is healthy within 30 s and grades the whole Gauntlet", {
  timeout: 900_000,
}, async () => {
  const { child, output } = serveUnprivileged();
  // The time that OpenEnv's launcher allows.
  await expect.poll(output, { timeout: 30_000 }).toMatch(/http:\/\/\S+[\s\S]*Not KVM/);
  const url = /http:\/\/[\d.:]+/.exec(output())?.[0] ?? "";
  expect(await (await fetch(`${url}/health`)).json()).toEqual({ status: "healthy" });
  expect(output()).toMatch(/vm sandbox \(emulated.*Not native: this user is not root \(run as root/s);
  const pid = child.pid ?? 0;
  expect(readFileSync(`/proc/${pid}/status`, "utf8")).toMatch(/^CapEff:\t0+\n[\s\S]*^NoNewPrivs:\t1/m);

  const gym = await RemoteGym.open(url);
  onTestFinished(() => gym.close());
  const play = async (task: string, commands: readonly string[]) => {
    const { score, reasoning } = await playOut(gym.episode(), commands, { task, seed: 2 });
    return { task, score, reasoning };
  };
  for (const { info, incident } of TASKS.suite("gauntlet")) {
    const verdicts = await Promise.all([play(info.id, []), play(info.id, incident(2).solutions[0].commands)]);
    expect(verdicts).toMatchObject([{ score: 0 }, { score: 1, reasoning: "Every check and every guard holds." }]);
  }

  const [qemu = 0] = childrenNamed(pid, "qemu");
  expect(isRunning(qemu)).toBe(true);
  child.kill("SIGKILL");
  await expect.poll(() => isRunning(qemu), { timeout: 30_000 }).toBe(false);
});
