import type { FileSpec } from "../../files/files.ts";
import type { Misdirection } from "../../incident/incident.ts";
import type { Random } from "../../random.ts";
import type { Host } from "../estate.ts";
import type { Injection } from "../fault.ts";
import { DAY } from "../present.ts";
import type { Site } from "../site.ts";
import type { Stage } from "../stages.ts";

/** One kind of misleading evidence. */
export interface SiteLie {
  readonly id: string;
  /** Faults at these stages are harder to find, or easier to mend wrongly, because of it. */
  readonly bearsOn: readonly Stage[];
  /** Whether it shows the file at this path as it should be, whatever a fault has made of it. */
  hides?(site: Site, path: string): boolean;
  /** An incident has only one lie of a group, since each would spoil the observation that exposes another. */
  readonly group?: string;
  /** Undefined if the site lacks what it needs. */
  tell(site: Site, faults: readonly Injection[], random: Random): Omit<Misdirection, "id"> | undefined;
}

export const PRELOADS = "/etc/ld.so.preload";
export const preloadedAt = ({ estate }: Site): number => estate.now - 140 * DAY;

export const onEach = (hosts: Host | readonly Host[], ...files: FileSpec[]): Record<string, FileSpec[]> =>
  Object.fromEntries([hosts].flat().map(({ name }) => [name, files]));

/** Those on which a fault lies come first. */
export function bySuspicion(hosts: readonly Host[], faults: readonly Injection[], random: Random): Host[] {
  const isGuilty = ({ name }: Host): boolean => faults.some(({ cause }) => [cause.host].flat().includes(name));
  return random.shuffle(hosts).sort((one, other) => Number(isGuilty(other)) - Number(isGuilty(one)));
}
