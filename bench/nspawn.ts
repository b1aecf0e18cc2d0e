import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import {
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmdirSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { findCgroupParents } from "../src/sandbox/backends/own-cgroups.ts";
import type { FileSpec } from "../src/tasks/files/files.ts";

/** In a mount namespace and a cgroup of its own, so that it leaves nothing on the host. */
const LAUNCH = `echo $$ >"$3/cgroup.procs"
mount -t tmpfs none "$2/root" && mkdir "$2/root/upper" "$2/root/work" "$2/root/tree"
mount -t overlay -o "lowerdir=$2/layer:$1,upperdir=$2/root/upper,workdir=$2/root/work" overlay "$2/root/tree"
mount -t tmpfs none /run
mount -t tmpfs none /sys/fs/cgroup/systemd 2>/dev/null
mount --bind "$4" /sys/fs/cgroup
exec systemd-nspawn --quiet --boot --directory="$2/root/tree" --register=no --keep-unit --private-network \\
  --console=passive --link-journal=no --resolv-conf=off --timezone=off --machine="bench-$$"`;
const PATIENCE_MS = 20_000;

/** `systemd-nspawn --boot` of an image, under an overlay that holds the same files as our machines get. */
export class Nspawn {
  readonly #folder = mkdtempSync(join(tmpdir(), "gym-bench-"));
  readonly #cgroup = join(findCgroupParents().parents[0] ?? "", `gym-bench-${process.pid}`);
  #runs = 0;

  constructor(
    private readonly image: string,
    files: readonly FileSpec[],
  ) {
    mkdirSync(join(this.#folder, "root"));
    for (const { kind, path, content, mode } of files.filter(({ kind }) => kind !== "directory")) {
      const target = join(this.#folder, "layer", path);
      mkdirSync(dirname(target), { recursive: true });
      if (kind === "link") symlinkSync(String(content), target);
      else writeFileSync(target, String(content), { mode });
    }
  }

  /** Milliseconds until each of so many containers listens on all of the ports. Tearing down is not counted. */
  async timeBoot(count: number, ports: readonly number[]): Promise<number> {
    const start = performance.now();
    const children = Array.from({ length: count }, () => this.#launch());
    try {
      const pids = await Promise.all(children.map((child) => listening(child, ports)));
      const elapsed = performance.now() - start;
      for (const pid of pids) process.kill(pid, "SIGKILL");
      await Promise.all(children.map((child) => once(child, "close")));
      return elapsed;
    } finally {
      for (const child of children) child.kill("SIGKILL");
    }
  }

  #launch(): ChildProcess {
    const cgroup = join(this.#cgroup, String(this.#runs++));
    mkdirSync(cgroup, { recursive: true });
    const unified = /^\/sys\/fs\/cgroup(\/unified)?/.exec(cgroup)?.[0] ?? "";
    const env = { PATH: process.env.PATH, SYSTEMD_NSPAWN_UNIFIED_HIERARCHY: "1" };
    return spawn("unshare", ["--mount", "sh", "-c", LAUNCH, "sh", this.image, this.#folder, cgroup, unified], {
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
async function listening(child: ChildProcess, ports: readonly number[]): Promise<number> {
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
    await sleep(5)
  ) {
    const children = read(`/proc/${child.pid}/task/${child.pid}/children`).split(" ");
    const init = children.find((pid) => pid && read(`/proc/${pid}/comm`) === "systemd\n");
    const table = init ? read(`/proc/${init}/net/tcp`) : "";
    const isOpen = (port: number): boolean =>
      table.includes(`:${port.toString(16).toUpperCase().padStart(4, "0")} 00000000:0000 0A`);
    if (ports.every(isOpen)) return Number(init);
  }
  throw new Error("systemd-nspawn did not boot the image. BENCH_VERBOSE=1 shows what it says.");
}
