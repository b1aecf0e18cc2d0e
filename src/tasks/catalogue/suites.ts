import type { TaskInfo } from "../../protocol/task-info.ts";

const GAUNTLET = [
  "ssh-strictmodes",
  "lie-path-shadow",
  "lie-preload-connect",
  "limits-as",
  "boot-chain",
  "orphan-lock",
];

const LITE = [
  ...GAUNTLET,
  ...["env-shadow", "lie-ps-filter", "lie-shell-function", "lie-curlrc", "lie-sv-status", "lie-nft-list"],
  ...["waf-regex", "poison-pill", "retry-storm", "pg-lock", "inode-flood"],
];

const POSTMORTEMS = ["waf-regex", "webhook-tls", "conntrack-cap", "ip-pool", "poison-pill", "label-drift"];

export function suitesOf({ id, levers }: TaskInfo): string[] {
  const memberships = {
    gauntlet: GAUNTLET.includes(id),
    lite: LITE.includes(id),
    deception: id.startsWith("lie-"),
    twins: levers.includes("deception"),
    postmortems: POSTMORTEMS.includes(id),
    full: true,
  };
  return Object.entries(memberships).flatMap(([suite, isMember]) => (isMember ? [suite] : []));
}

/** The suite `concurrent`. Any other compatible pair can be asked for by name. */
export const PAIRS: readonly (readonly [string, string])[] = [
  ["env-shadow", "ssh-strictmodes"],
  ["boot-chain", "sudoers-dropin"],
  ["dns-forward", "limits-as"],
  ["inode-flood", "pg-lock"],
  ["poison-pill", "waf-regex"],
  ["lie-nft-list", "ssh-dropin"],
  ["cron-silent", "lie-sv-status"],
  ["env-shadow", "ip-pool"],
  ["apt-pin", "fd-limit"],
  ["pg-sequence", "tls-chain"],
  ["haproxy-check", "secret-rotation"],
  ["deleted-open-log", "lie-mount-view"],
];

/** The families whose ticket a healthy machine plainly contradicts. */
export const FALSE_ALARMS: readonly string[] = [
  ...["ssh-strictmodes", "lie-preload-connect", "limits-as", "boot-chain", "orphan-lock", "env-shadow"],
  ...["lie-nft-list", "pg-lock", "inode-flood", "sudoers-dropin", "ssh-dropin", "dns-forward"],
  ...["lie-df-cached", "pg-sequence", "redis-misconf", "fd-limit", "tls-chain", "haproxy-check"],
];
