import { messageOf } from "../protocol/errors.ts";
import { Cache, NotBuilt } from "./cache.ts";
import { candidates, type HostOptions } from "./hosts.ts";
import { BUILD_TOOLS, missingPackages } from "./tools.ts";

export interface Finding {
  readonly subject: string;
  readonly verdict: "works" | "untried" | "fails";
  /** What was found and, if it fails, how to mend it. */
  readonly detail: string;
}

/** Tries each host, fastest first, up to the one that `auto` would pick. It builds nothing. */
export async function diagnose(options: HostOptions): Promise<Finding[]> {
  const cache = new Cache(options.cacheDir).withoutBuilding();
  const findings: Finding[] = [];
  for (const { name, advice, prepare } of candidates(options, cache)) {
    const finding = await prepare()
      .then(async (host): Promise<Omit<Finding, "subject">> => {
        await host.open([]);
        await host.close();
        return {
          verdict: "works",
          detail: `${host.description} Up to ${host.capacity} episodes; waits stretch ${host.slowness}×.`,
        };
      })
      .catch((error: unknown) => {
        if (error instanceof NotBuilt) return unbuilt(cache);
        return { verdict: "fails", detail: `${messageOf(error)}${advice && `. For it, ${advice}`}.` } as const;
      });
    findings.push({ subject: name, ...finding });
    if (finding.verdict !== "fails") break;
  }
  return findings;
}

function unbuilt(cache: Cache): Omit<Finding, "subject"> {
  const missing = missingPackages(BUILD_TOOLS);
  const lack = `The image is not in ${cache.directory} yet`;
  if (missing.length > 0)
    return { verdict: "fails", detail: `${lack}, and building it needs: apt-get install ${missing.join(" ")}` };
  if (!cache.isWritable())
    return { verdict: "fails", detail: `${lack}, and that cannot be written. Give another --cache-dir.` };
  return { verdict: "untried", detail: `${lack}. The first start builds it.` };
}
