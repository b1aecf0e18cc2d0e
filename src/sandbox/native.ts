import { spawn } from "node:child_process";
import type { Cache } from "./cache.ts";
import { HostFailure } from "./failures.ts";
import { imageHash, imageTree } from "./image.ts";
import { initBinary } from "./init-binary.ts";
import { LauncherHost, type Link } from "./launcher-host.ts";
import type { Host } from "./machine.ts";
import { findCgroupParents } from "./own-cgroups.ts";
import { LATE, within } from "./waiting.ts";

const START_TIMEOUT_MS = 20_000;
const STOP_TIMEOUT_MS = 8000;

/** Machines share this kernel. Needs root, or a privileged container. */
export async function openNativeHost(cache: Cache): Promise<Host> {
  if (process.platform !== "linux") throw new HostFailure("machines need Linux; use --url to play on a server");
  if (process.geteuid?.() !== 0) throw new HostFailure("the native sandbox needs root");
  const cgroups = findCgroupParents();
  const binary = await initBinary(cache);
  const imagePath = await imageTree(cache);
  return new LauncherHost("native", imageHash(), 1, async () => startLauncher(binary, imagePath, cgroups));
}

function startLauncher(binary: string, imagePath: string, cgroups: Link["cgroups"]): Link {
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
    },
  };
}
