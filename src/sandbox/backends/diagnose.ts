import { messageOf } from "../../protocol/errors.ts";
import { Cache, DamagedCache, NotBuilt } from "../build/cache.ts";
import { lackFor, type Needs } from "../build/needs.ts";
import { candidates, type SandboxOptions } from "./open.ts";

export interface Finding {
  readonly subject: string;
  readonly verdict: "works" | "untried" | "fails";
  /** What was found and, if it fails, how to mend it. */
  readonly detail: string;
}

/** The subject of a finding that is about no one sandbox. */
export const CACHE = "cache";

/** Tries each sandbox, fastest first, up to the one that `auto` would pick. It builds nothing. */
export async function diagnose(options: SandboxOptions): Promise<Finding[]> {
  const cache = new Cache(options.cacheDir).withoutBuilding().thoroughly();
  const findings: Finding[] = [];
  for (const { name, advice, prepare } of candidates(options, cache)) {
    const finding = await prepare()
      .then(async (sandbox): Promise<Finding> => {
        await sandbox.open([]);
        // The image of systemd machines is built on first need.
        await sandbox
          .prepareSystemd()
          .catch((error: unknown) => (error instanceof NotBuilt ? undefined : Promise.reject(error)))
          .finally(() => sandbox.close());
        return {
          subject: name,
          verdict: "works",
          detail: `${sandbox.description} Up to ${sandbox.capacity} episodes; waits stretch ${sandbox.slowness}×.`,
        };
      })
      .catch((error: unknown): Finding => {
        if (error instanceof DamagedCache) return { subject: CACHE, verdict: "fails", detail: error.message };
        if (error instanceof NotBuilt) return { subject: name, ...unbuilt(cache, error.needs) };
        return { subject: name, verdict: "fails", detail: `${messageOf(error)}${advice && `. For it, ${advice}`}.` };
      });
    findings.push(finding);
    if (finding.verdict !== "fails" || finding.subject === CACHE) break;
  }
  if (cache.unrecorded.size === 0) return findings;
  const names = [...cache.unrecorded].join(", ");
  const detail = `Damage would go unnoticed in what an earlier release built. To have it built again, delete from ${cache.directory}: ${names}`;
  return [...findings, { subject: CACHE, verdict: "untried", detail }];
}

function unbuilt(cache: Cache, needs: Needs): Omit<Finding, "subject"> {
  const missing = lackFor(needs);
  const lack = `The image is not in ${cache.directory} yet`;
  if (missing) return { verdict: "fails", detail: `${lack}, and building it needs: ${missing}` };
  if (!cache.isWritable())
    return { verdict: "fails", detail: `${lack}, and that cannot be written. Give another --cache-dir.` };
  return { verdict: "untried", detail: `${lack}. The first start builds it.` };
}
