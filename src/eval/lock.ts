import { createHash, randomUUID } from "node:crypto";
import { existsSync, readdirSync, readlinkSync, rmSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";

const RENEW_MS = 5000;
export const LEASE_MS = 60_000;
export const CLAIM = /^lock\.(\w+)\.(\d+)\.[\w-]+$/;

/** Within one place, a process id means one process. */
function place(): string {
  const namespace = existsSync("/proc/self/ns/pid") ? readlinkSync("/proc/self/ns/pid") : "";
  return createHash("sha256").update(`${hostname()} ${namespace}`).digest("hex").slice(0, 12);
}

/**
 * Keeps a folder to one writer. Each contender leaves a claim and then looks for others, so two can both be refused
 * but never both admitted. A claim lapses when its process is seen to be dead, or else when it is no longer renewed.
 */
export class Lock {
  readonly #claim: string;
  readonly #renewal: NodeJS.Timeout;

  constructor(private readonly folder: string) {
    const own = `lock.${place()}.${process.pid}.${randomUUID()}`;
    this.#claim = join(folder, own);
    writeFileSync(this.#claim, "");
    for (const name of readdirSync(folder).filter((name) => name !== own && CLAIM.test(name))) {
      const holder = holderOf(folder, name);
      rmSync(holder ? this.#claim : join(folder, name), { force: true });
      if (holder) throw new Error(`Another eval is writing to ${folder}: ${holder}`);
    }
    this.#renewal = setInterval(() => this.#renew(), RENEW_MS).unref();
  }

  /** Throws if the folder was taken over, as it can be while this process is suspended. */
  assertHeld(): void {
    if (!this.#renew()) throw new Error(`${this.folder} was removed, or another eval has taken it over.`);
  }

  release(): void {
    clearInterval(this.#renewal);
    rmSync(this.#claim, { force: true });
  }

  #renew(): boolean {
    try {
      utimesSync(this.#claim, new Date(), new Date());
      return true;
    } catch {
      return false;
    }
  }
}

/** Undefined if the claim has lapsed. */
function holderOf(folder: string, claim: string): string | undefined {
  const [, where, pid] = CLAIM.exec(claim) ?? [];
  const renewedAt = statSync(join(folder, claim), { throwIfNoEntry: false })?.mtimeMs ?? 0;
  if (Date.now() - renewedAt > LEASE_MS) return undefined;
  if (where === place()) return isAlive(Number(pid)) ? `process ${pid}.` : undefined;
  return `one on another host or in another container. If it has died, try again in ${LEASE_MS / 1000} s.`;
}

function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "EPERM";
  }
}
