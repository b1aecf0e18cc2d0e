import { existsSync, readdirSync, readFileSync, readlinkSync } from "node:fs";
import { basename, join, relative } from "node:path";

/** What one server has on the host. Other servers may be running, so everything is traced from its process. */
export interface Footprint {
  /** Its descendants, each as `pid@start time`, since a pid can be reused. */
  readonly processes: string[];
  /** The directories of the cgroups that it made for them. */
  readonly cgroups: string[];
  /** Those of their mounts that also show in this process's namespace. */
  readonly mounts: string[];
}

export function footprintOf(server: number): Footprint {
  const family = descendantsOf(server);
  const pids = family.map(({ pid }) => pid);
  const overlays = new Set(
    pids.flatMap((pid) => mountsOf(pid)).flatMap(({ type, device }) => (type === "overlay" ? [device] : [])),
  );
  return {
    processes: family.map(({ name }) => name),
    cgroups: [...new Set(pids.flatMap(cgroupsOf))].filter((path) => !cgroupsOf(server).includes(path)),
    mounts: mountsOf("self")
      .filter(({ device, point }) => overlays.has(device) && !MOUNTED_BEFORE.has(point))
      .map(({ point }) => point),
  };
}

export function remainsOf({ processes, cgroups, mounts }: Footprint): string[] {
  const alive = new Set(liveProcesses().map(({ name }) => name));
  const mounted = new Set(mountsOf("self").map(({ point }) => point));
  return [
    ...processes.filter((name) => alive.has(name)),
    ...cgroups.filter((path) => existsSync(path)),
    ...mounts.filter((point) => mounted.has(point)),
  ];
}

export function descendantsOf(ancestor: number): { pid: number; name: string }[] {
  const all = liveProcesses();
  const family = all.filter(({ parent }) => parent === ancestor);
  for (const member of family) family.push(...all.filter(({ parent }) => parent === member.pid));
  return family;
}

export function childrenOf(pid: number): number[] {
  return liveProcesses().flatMap((process) => (process.parent === pid ? [process.pid] : []));
}

/** Counts of what a server holds. Its cgroups are counted whether or not a process is left in them. */
export function holdingsOf(server: number) {
  const { processes, mounts, cgroups } = footprintOf(server);
  const launchers = cgroups.filter((path) => basename(path).startsWith("rootgym-"));
  const below = launchers.flatMap((path) => readdirSync(path, { withFileTypes: true }));
  return {
    processes: processes.length,
    mounts: mounts.length,
    links: readdirSync("/sys/class/net").length,
    namespaces: new Set(descendantsOf(server).flatMap(({ pid }) => namespacesOf(pid))).size,
    cgroups: below.filter((entry) => entry.isDirectory()).length,
    descriptors: [server, ...childrenOf(server)].flatMap((pid) => readdirSync(`/proc/${pid}/fd`)).length,
  };
}

function namespacesOf(pid: number): string[] {
  try {
    return ["net", "mnt", "pid", "user"].map((kind) => readlinkSync(`/proc/${pid}/ns/${kind}`));
  } catch {
    // It has just ended.
    return [];
  }
}

const MOUNTED_BEFORE = new Set(mountsOf("self").map(({ point }) => point));

function liveProcesses(): { pid: number; parent: number; name: string }[] {
  return readdirSync("/proc")
    .filter((entry) => /^\d+$/.test(entry))
    .flatMap((pid) => {
      const stat = procFile(pid, "stat");
      const [state, parent, ...rest] = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
      return stat === "" || state === "Z"
        ? []
        : [{ pid: Number(pid), parent: Number(parent), name: `${pid}@${rest[17]}` }];
    });
}

/** Each `rootgym-*` directory on the way to the process's cgroup, in every hierarchy. */
function cgroupsOf(pid: number): string[] {
  const hierarchies = mountsOf("self").filter(({ type }) => type.startsWith("cgroup"));
  return [...procFile(pid, "cgroup").matchAll(/^\d+:([^:]*):(.*)$/gm)].flatMap(([, controllers = "", path = ""]) => {
    const [controller = ""] = controllers.split(",");
    const mount = hierarchies.find(({ type, options }) =>
      controller ? options.includes(controller) : type === "cgroup2",
    );
    if (!mount) return [];
    const parts = relative(mount.root, path).split("/");
    const first = parts.findIndex((part) => part.startsWith("rootgym-"));
    return first < 0
      ? []
      : parts.slice(first).map((_, depth) => join(mount.point, ...parts.slice(0, first + depth + 1)));
  });
}

function mountsOf(pid: number | "self") {
  const lines = procFile(pid, "mountinfo").matchAll(/^\S+ \S+ (\S+) (\S+) (\S+) .* - (\S+) \S+ (\S+)$/gm);
  return [...lines].map(([, device = "", root = "", point = "", type = "", options = ""]) => {
    return { device, root, point, type, options: options.split(",") };
  });
}

/** Empty if the process has gone. */
function procFile(pid: number | string, name: string): string {
  try {
    return readFileSync(`/proc/${pid}/${name}`, "utf8");
  } catch {
    return "";
  }
}
