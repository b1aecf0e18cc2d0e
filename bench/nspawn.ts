import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { findCgroupParents } from "../src/sandbox/backends/own-cgroups.ts";
import type { Entry } from "../src/sandbox/files.ts";
import type { Sandbox } from "../src/sandbox/machine.ts";

/** In a mount namespace and a cgroup of its own, so that it leaves nothing on the host. */
const LAUNCH = `echo $$ >"$3/cgroup.procs"
mount -t tmpfs none "$2/root" && mkdir "$2/root/upper" "$2/root/work" "$2/root/tree"
mount -t overlay -o "lowerdir=$5:$1,upperdir=$2/root/upper,workdir=$2/root/work" overlay "$2/root/tree"
mount -t tmpfs none /run
mount -t tmpfs none /sys/fs/cgroup/systemd 2>/dev/null
mount --bind "$4" /sys/fs/cgroup
exec systemd-nspawn --quiet --boot --directory="$2/root/tree" --register=no --keep-unit --private-network \\
  --console=passive --link-journal=no --resolv-conf=off --timezone=off --machine="bench-$$"`;
const PATIENCE_MS = 60_000;
const POLL_MS = 2;
const PACK = "tar -c --no-recursion --numeric-owner --null -T - | base64 -w0";
const MOST_LAYER_BYTES = 64 << 20;

export interface Container {
  /** As `layerOf` gives it. */
  readonly layer: string;
  readonly ports: readonly number[];
}

/** `systemd-nspawn --boot` of an image, under an overlay that holds the same files as our machines get. */
export class Nspawn {
  readonly #folder = mkdtempSync(join(tmpdir(), "gym-bench-"));
  readonly #cgroup = join(findCgroupParents().parents[0] ?? "", `gym-bench-${process.pid}`);
  #runs = 0;

  constructor(private readonly image: string) {
    mkdirSync(join(this.#folder, "root"));
  }

  /** They are written on a machine and copied out, so that no link among them can lead a write to the host. */
  async layerOf(sandbox: Sandbox, entries: readonly Entry[]): Promise<string> {
    const machine = await sandbox.create({ hostname: "layer", init: "systemd" });
    await machine.install(entries);
    const paths = [...(await machine.snapshot())].flatMap(([path, { now }]) => (now ? `.${path}` : []));
    const options = { cwd: "/", stdin: paths.join("\0"), maxBytes: MOST_LAYER_BYTES };
    const { stdout } = await machine.run(["/bin/sh", "-c", PACK], options);
    await machine.destroy();
    const layer = mkdtempSync(join(this.#folder, "layer-"));
    execFileSync("tar", ["-x", "--numeric-owner", "-C", layer], { input: Buffer.from(stdout, "base64") });
    return layer;
  }

  /** Milliseconds until each container listens on all of its ports. Tearing down is not counted. */
  async timeBoot(containers: readonly Container[]): Promise<number> {
    const start = performance.now();
    const children = containers.map(({ layer }) => this.#launch(layer));
    try {
      // Watching many must not take the cores from them.
      const pollMs = POLL_MS * containers.length;
      const pids = await Promise.all(
        children.map((child, at) => listening(child, containers[at]?.ports ?? [], pollMs)),
      );
      const elapsed = performance.now() - start;
      for (const pid of pids) process.kill(pid, "SIGKILL");
      await Promise.all(children.map((child) => once(child, "close")));
      return elapsed;
    } finally {
      for (const child of children) child.kill("SIGKILL");
    }
  }

  #launch(layer: string): ChildProcess {
    const cgroup = join(this.#cgroup, String(this.#runs++));
    mkdirSync(cgroup, { recursive: true });
    const unified = /^\/sys\/fs\/cgroup(\/unified)?/.exec(cgroup)?.[0] ?? "";
    const env = { PATH: process.env.PATH, SYSTEMD_NSPAWN_UNIFIED_HIERARCHY: "1" };
    return spawn("unshare", ["--mount", "sh", "-c", LAUNCH, "sh", this.image, this.#folder, cgroup, unified, layer], {
      env,
      stdio: ["ignore", "ignore", process.env.BENCH_VERBOSE ? "inherit" : "ignore"],
    });
  }

  close(): void {
    rmSync(this.#folder, { recursive: true, force: true });
    removeCgroup(this.#cgroup);
  }
}

function removeCgroup(path: string): void {
  for (const entry of readdirSync(path, { withFileTypes: true }))
    if (entry.isDirectory()) removeCgroup(join(path, entry.name));
  rmdirSync(path);
}

/** The pid of the container's init, once it listens. */
async function listening(child: ChildProcess, ports: readonly number[], pollMs: number): Promise<number> {
  const read = (path: string): string => {
    try {
      return readFileSync(path, "utf8");
    } catch {
      // The processes that set a container up come and go.
      return "";
    }
  };
  for (
    const deadline = performance.now() + PATIENCE_MS;
    child.exitCode === null && performance.now() < deadline;
    await sleep(pollMs)
  ) {
    const children = read(`/proc/${child.pid}/task/${child.pid}/children`).split(" ");
    const init = children.find((pid) => pid && read(`/proc/${pid}/comm`) === "systemd\n");
    const table = init ? read(`/proc/${init}/net/tcp`) + read(`/proc/${init}/net/tcp6`) : "";
    const isOpen = (port: number): boolean =>
      new RegExp(`:${port.toString(16).toUpperCase().padStart(4, "0")} 0+:0000 0A`).test(table);
    if (init && ports.every(isOpen)) return Number(init);
  }
  throw new Error("systemd-nspawn did not boot the image. BENCH_VERBOSE=1 shows what it says.");
}
