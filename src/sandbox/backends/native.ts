import { spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { release } from "node:os";
import type { Cache } from "../build/cache.ts";
import type { Image } from "../build/image.ts";
import { initBinary } from "../build/init-binary.ts";
import { HostFailure } from "../failures.ts";
import { LauncherSandbox, type Transport } from "../launcher/launcher-sandbox.ts";
import { LATE, within } from "../waiting.ts";
import { findCgroupParents, usableCores } from "./own-cgroups.ts";

const START_TIMEOUT_MS = 20_000;
const STOP_TIMEOUT_MS = 8000;

/** Room for four GRPO batches of 64. A Gauntlet machine takes a few megabytes, unless its agent sets out to take more. */
const CAPACITY = 256;

/** Idmapped mounts as the lower layer of an overlay. */
const LEAST_KERNEL = "5.19";
const CAP_SYS_ADMIN = 1n << 21n;

/** Machines share this kernel. Needs root, or a privileged container. */
export async function nativeSandbox(cache: Cache, image: Image): Promise<LauncherSandbox> {
  // These are asked first only to save building an image that would be of no use.
  if (process.geteuid?.() !== 0) throw new HostFailure("this user is not root");
  const capabilities = /^CapEff:\s*(\w+)/m.exec(readFileSync("/proc/self/status", "utf8"))?.[1] ?? "0";
  if (!(BigInt(`0x${capabilities}`) & CAP_SYS_ADMIN)) throw new HostFailure("root lacks CAP_SYS_ADMIN here");
  if (release().localeCompare(LEAST_KERNEL, "en", { numeric: true }) < 0) {
    throw new HostFailure(`Linux ${release()} is older than ${LEAST_KERNEL}`);
  }
  const cgroups = findCgroupParents();
  const binary = await initBinary(cache);
  const imagePath = await image.as(image.formForNative(cache), cache);
  const facts = {
    kind: "native",
    image: image.hash,
    systemdImage: image.withSystemd().hash,
    cores: usableCores(),
    capacity: CAPACITY,
    description: "",
  } as const;
  const forSystemd = image.hasSystemd ? undefined : () => nativeSandbox(cache, image.withSystemd());
  return new LauncherSandbox(facts, () => startLauncher(binary, imagePath, cgroups), forSystemd);
}

function startLauncher(binary: string, imagePath: string, cgroups: Transport["cgroups"]): Transport {
  // It gets no variable of ours, and a session of its own so that Ctrl-C reaches only the server.
  const child = spawn(binary, [], {
    argv0: "rootgym-init",
    env: {},
    detached: true,
    stdio: ["pipe", "pipe", "inherit"],
  });
  const exited = new Promise((resolve) => child.on("exit", resolve).on("error", resolve));
  return {
    input: child.stdout,
    output: child.stdin,
    imagePath,
    cgroups,
    startTimeoutMs: START_TIMEOUT_MS,
    async stop() {
      if ((await within(STOP_TIMEOUT_MS, exited)) === LATE) child.kill("SIGKILL");
      return "";
    },
  };
}
