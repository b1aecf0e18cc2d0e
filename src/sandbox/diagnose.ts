import { existsSync } from "node:fs";
import { release } from "node:os";
import { delimiter, join } from "node:path";
import { messageOf } from "../protocol/errors.ts";
import { Cache } from "./cache.ts";
import { type HostOptions, openHost } from "./hosts.ts";
import { imageTreeEntry } from "./image.ts";
import { initEntry } from "./init-binary.ts";
import { findCgroupParents } from "./own-cgroups.ts";

export interface Finding {
  readonly subject: string;
  readonly isFine: boolean;
  /** What was found and, if that is not fine, how to mend it. */
  readonly detail: string;
}

/** Idmapped mounts as the lower layer of an overlay. */
const LEAST_KERNEL = [5, 19] as const;

/** What this host can do. It builds nothing, and starts a machine only if the image is already there. */
export async function diagnose(options: HostOptions): Promise<Finding[]> {
  if (process.platform !== "linux") {
    return [{ subject: "system", isFine: false, detail: "Machines need Linux. Play on a server with --url." }];
  }
  const cache = new Cache(options.cacheDir);
  const isBuilt = cache.has(imageTreeEntry()) && cache.has(initEntry());
  const findings = [kernel(), root(), cgroups(), image(cache, isBuilt)];
  return isBuilt && findings.every(({ isFine }) => isFine) ? [...findings, await trial(options)] : findings;
}

function kernel(): Finding {
  const [major = 0, minor = 0] = release()
    .split(".")
    .map((part) => Number.parseInt(part, 10));
  const isFine = major > LEAST_KERNEL[0] || (major === LEAST_KERNEL[0] && minor >= LEAST_KERNEL[1]);
  return {
    subject: "kernel",
    isFine,
    detail: isFine ? release() : `${release()}; ${LEAST_KERNEL.join(".")} or later is needed.`,
  };
}

function root(): Finding {
  const isFine = process.geteuid?.() === 0;
  return { subject: "user", isFine, detail: isFine ? "root" : "Not root. Use sudo, or a privileged container." };
}

function cgroups(): Finding {
  try {
    const { version, parents } = findCgroupParents();
    return { subject: "cgroups", isFine: true, detail: `v${version}, below ${parents.join(", ")}` };
  } catch (error) {
    return { subject: "cgroups", isFine: false, detail: `${messageOf(error)}. A container needs --privileged.` };
  }
}

function image(cache: Cache, isBuilt: boolean): Finding {
  if (isBuilt) return { subject: "image", isFine: true, detail: `built, in ${cache.directory}` };
  const missing = ["gcc", "mmdebstrap"].filter((tool) => !isOnPath(tool));
  const detail =
    missing.length > 0
      ? `Not built, and building needs: apt-get install ${missing.join(" ")}`
      : `not built yet; the first start builds it in ${cache.directory}`;
  return { subject: "image", isFine: missing.length === 0, detail };
}

function isOnPath(tool: string): boolean {
  return (process.env.PATH ?? "").split(delimiter).some((directory) => existsSync(join(directory, tool)));
}

async function trial(options: HostOptions): Promise<Finding> {
  try {
    const host = await openHost(options);
    await host.close();
    return { subject: "machine", isFine: true, detail: `one was started on the ${host.kind} host` };
  } catch (error) {
    return { subject: "machine", isFine: false, detail: messageOf(error) };
  }
}
