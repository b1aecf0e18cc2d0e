// An index must keep its meaning, so these lists never change. New families get new lists, in new blocks at the end.

import type { Levers } from "../../protocol/reset.ts";
import { siteOf } from "../../protocol/site-id.ts";
import type { Task } from "../incident/task.ts";
import type { Catalogue } from "./catalogue.ts";
import { type Block, Split } from "./split.ts";

const words = (text: string): string[] => text.trim().split(/\s+/);

const TWINS = words(`ssh-strictmodes limits-as boot-chain orphan-lock env-shadow waf-regex poison-pill pg-lock
  inode-flood dns-forward ip-pool port-range ssh-dropin sudoers-dropin retry-storm dpkg-interrupted deleted-open-log
  pg-sequence redis-misconf secret-rotation fd-limit conntrack-cap tls-chain webhook-tls haproxy-check apt-pin`);
const SEEN = [
  ...TWINS,
  ...words(`cron-silent lie-path-shadow lie-preload-connect lie-ps-filter lie-shell-function lie-curlrc lie-sv-status
    lie-nft-list lie-wrapper-returns lie-df-cached lie-psqlrc lie-mount-view lie-config-test lie-health-cached`),
];
const PAIRS = words(`env-shadow+ssh-strictmodes boot-chain+sudoers-dropin dns-forward+limits-as inode-flood+pg-lock
  poison-pill+waf-regex lie-nft-list+ssh-dropin cron-silent+lie-sv-status env-shadow+ip-pool apt-pin+fd-limit
  pg-sequence+tls-chain haproxy-check+secret-rotation deleted-open-log+lie-mount-view`);
const DOUBTFUL = words(`ssh-strictmodes lie-preload-connect limits-as boot-chain orphan-lock env-shadow lie-nft-list
  pg-lock inode-flood sudoers-dropin ssh-dropin dns-forward lie-df-cached pg-sequence redis-misconf fd-limit tls-chain
  haproxy-check`);
const falseAlarmsOf = (ids: readonly string[]): string[] => ids.map((id) => `${id}.false-alarm`);
const FALSE_ALARMS = falseAlarmsOf(DOUBTFUL);

/** Only `test` has these. */
const UNSEEN = words(`cache-stampede label-drift lie-dig-vs-nss logrotate-skip pam-account lie-clock lie-dpkg-verify
  backup-hollow`);

/** Each block has seeds of its own. */
const seeded = (firstSeed: number, blocks: Omit<Block, "firstSeed">[]): Block[] =>
  blocks.map((block, at) => ({ ...block, firstSeed: firstSeed + at * 10_000 }));

function mixture(firstSeed: number, unit: number): Block[] {
  return seeded(firstSeed, [
    { tasks: SEEN, seeds: 10 * unit },
    { tasks: SEEN, seeds: 2 * unit, levers: { ticket_detail: "area" } },
    { tasks: SEEN, seeds: 2 * unit, levers: { ticket_detail: "vague", noise: true } },
    { tasks: TWINS, seeds: 4 * unit, levers: { deception: "on" } },
    { tasks: PAIRS, seeds: 3 * unit },
    { tasks: FALSE_ALARMS, seeds: unit },
    { tasks: FALSE_ALARMS, seeds: unit, levers: { ticket_detail: "vague", noise: true } },
  ]);
}

/** With the mixture, one in six of a doubtful ticket is false under every lever, so that no lever hints at the answer. */
function evenOdds(firstSeed: number, unit: number): Block[] {
  const twins = DOUBTFUL.filter((id) => TWINS.includes(id));
  return seeded(firstSeed, [
    { tasks: FALSE_ALARMS, seeds: unit },
    { tasks: DOUBTFUL, seeds: 3 * unit, levers: { ticket_detail: "area" } },
    { tasks: FALSE_ALARMS, seeds: unit, levers: { ticket_detail: "area" } },
    { tasks: DOUBTFUL, seeds: 3 * unit, levers: { ticket_detail: "vague", noise: true } },
    { tasks: twins, seeds: unit, levers: { deception: "on" } },
    { tasks: falseAlarmsOf(twins), seeds: unit, levers: { deception: "on" } },
  ]);
}

const SITES = words("site-1 site-2 site-3 site-4 site-5");
const HELD_OUT_SITES = SITES.map((id) => `${id}-held-out`);

function labelsOf(task: string) {
  const site = siteOf(task);
  return { level: site?.level, held_out: site?.isHeldOut };
}

/** Under each setting of the levers, one row in ten is a false alarm. */
function siteMixture(firstSeed: number, unit: number): Block[] {
  const settings: [Levers, number][] = [
    [{ deception: "off" }, 2],
    [{ deception: "on" }, 2],
    [{ deception: "on", ticket_detail: "area", noise: true }, 1],
  ];
  const blocks = settings.flatMap(([levers, share]) => [
    { tasks: SITES, seeds: 9 * share * unit, levers, labelsOf },
    { tasks: falseAlarmsOf(SITES), seeds: share * unit, levers, labelsOf },
  ]);
  return blocks.map((block, at) => ({ ...block, firstSeed: firstSeed + at * 100_000 }));
}

export const SPLITS = [
  new Split("train", [...mixture(1_000_000, 250), ...evenOdds(1_100_000, 250)]),
  new Split("validation", [...mixture(2_000_000, 1), ...evenOdds(2_100_000, 1)]),
  new Split("test", [
    ...mixture(3_000_000, 1),
    { tasks: UNSEEN, firstSeed: 3_500_000, seeds: 40 },
    ...evenOdds(3_100_000, 1),
  ]),
  new Split("train", siteMixture(11_000_000, 4000), "site-train"),
  new Split("validation", siteMixture(12_000_000, 1), "site-validation"),
  new Split(
    "test",
    [
      ...siteMixture(13_000_000, 1),
      { tasks: HELD_OUT_SITES, firstSeed: 13_800_000, seeds: 25, levers: { deception: "off" }, labelsOf },
      { tasks: HELD_OUT_SITES, firstSeed: 13_900_000, seeds: 25, levers: { deception: "on" }, labelsOf },
    ],
    "site-test",
  ),
];

/** Those whose tasks are all in the catalogue. */
export const splitsOf = ({ all }: Catalogue<Task>): Split[] =>
  SPLITS.filter(({ tasks }) => [...tasks].every((id) => all.some(({ info }) => info.id === id)));
