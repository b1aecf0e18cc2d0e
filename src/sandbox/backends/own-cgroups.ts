import { accessSync, constants, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { dirname, join, relative } from "node:path";
import { HostFailure } from "../failures.ts";
import type { Transport } from "../launcher/launcher-sandbox.ts";

const CONTROLLERS = ["memory", "pids", "cpu"];

interface CgroupMount {
  readonly point: string;
  /** The cgroup that is at the mount point. */
  readonly root: string;
  readonly type: string;
  readonly options: string[];
}

/** Where the launcher may make its cgroups: below this process's own, where the kernel allows that. */
export function findCgroupParents(): Transport["cgroups"] {
  const mounts = cgroupMounts();
  const legacy = CONTROLLERS.flatMap((controller) => {
    const mount = mounts.find(({ type, options }) => type === "cgroup" && options.includes(controller));
    return mount ? [ownDirectory(mount, controller)] : [];
  });
  const unified = mounts.find(({ type }) => type === "cgroup2");
  if (legacy.length === CONTROLLERS.length) {
    // Beside v1, the v2 hierarchy has no controllers, but it alone says how long a cgroup waited for a core.
    const accounts = unified ? [ownDirectory(unified, "")].filter(isWritable) : [];
    return { version: 1, parents: [...accounts, ...new Set(legacy)] };
  }
  if (!unified || !listsControllers(unified.point, "cgroup.controllers")) {
    throw new HostFailure(`the cgroup controllers ${CONTROLLERS.join(", ")} are not all mounted`);
  }
  return { version: 2, parents: [unifiedParent(unified.point, ownDirectory(unified, ""))] };
}

function isWritable(directory: string): boolean {
  try {
    accessSync(directory, constants.W_OK);
    return true;
  } catch {
    return false;
  }
}

/** In v2 a cgroup that holds processes cannot hand controllers to children, so the parent is the nearest that can. */
function unifiedParent(top: string, own: string): string {
  for (const directory of upFrom(own, top)) {
    if (listsControllers(directory, "cgroup.subtree_control")) return directory;
    // A container's top cgroup is ours to arrange. Only the host's true root has no type.
    if (directory === top && existsSync(join(top, "cgroup.type"))) moveProcessesToLeaf(top);
    try {
      writeFileSync(join(directory, "cgroup.subtree_control"), CONTROLLERS.map((name) => `+${name}`).join(" "));
      return directory;
    } catch {
      // It has processes, or lacks a controller.
    }
  }
  throw new HostFailure(`no cgroup under ${top} can be given children with limits`);
}

function moveProcessesToLeaf(cgroup: string): void {
  const leaf = join(cgroup, "main");
  mkdirSync(leaf, { recursive: true });
  for (const pid of lines(join(cgroup, "cgroup.procs"))) {
    try {
      writeFileSync(join(leaf, "cgroup.procs"), pid);
    } catch {
      // It has exited. Any other cause shows when the controllers are enabled.
    }
  }
}

function listsControllers(cgroup: string, file: string): boolean {
  const listed = readFileSync(join(cgroup, file), "utf8").split(/\s+/);
  return CONTROLLERS.every((controller) => listed.includes(controller));
}

/** By this process's affinity and its cgroups. */
export function usableCores(): number {
  return Math.max(1, Math.min(availableParallelism(), Math.floor(cpuQuota())));
}

/** How many cores' worth of time this process's cgroups allow it. */
function cpuQuota(): number {
  const quotas = cgroupMounts().flatMap((mount) => {
    const isUnified = mount.type === "cgroup2";
    if (!isUnified && !mount.options.includes("cpu")) return [];
    const files = isUnified ? ["cpu.max"] : ["cpu.cfs_quota_us", "cpu.cfs_period_us"];
    return upFrom(ownDirectory(mount, isUnified ? "" : "cpu"), mount.point).map((directory) => {
      const words = files.map((file) => join(directory, file)).flatMap((path) => (existsSync(path) ? lines(path) : []));
      const [quota = 0, period = 1] = words.join(" ").split(" ").map(Number);
      return quota > 0 ? quota / period : Number.POSITIVE_INFINITY;
    });
  });
  return Math.min(...quotas);
}

/** In v2 the controller's name is empty. */
function ownDirectory(mount: CgroupMount, controller: string): string {
  const own = lines("/proc/self/cgroup")
    .map((line) => line.split(":"))
    .find(([, controllers = ""]) => controllers.split(",").includes(controller));
  return join(mount.point, relative(mount.root, own?.slice(2).join(":") ?? mount.root));
}

function upFrom(directory: string, top: string): string[] {
  return directory.startsWith(top) ? [directory, ...(directory === top ? [] : upFrom(dirname(directory), top))] : [];
}

function cgroupMounts(): CgroupMount[] {
  return lines("/proc/self/mountinfo").flatMap((line) => {
    const [mount = "", superblock = ""] = line.split(" - ");
    const [, , , root = "", point = ""] = mount.split(" ");
    const [type = "", , options = ""] = superblock.split(" ");
    return type.startsWith("cgroup") ? [{ point, root, type, options: options.split(",") }] : [];
  });
}

function lines(path: string): string[] {
  return readFileSync(path, "utf8").split("\n").filter(Boolean);
}
