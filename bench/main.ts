// Usage: npm run bench [-- native | crowd | throughput | batch | families | systemd | sites | groups | site-crowd | hosts | blind | vm | triage | guesses | recorded]
//        BENCH_CHECKOUT=DIR [BENCH_SUITE=full] npm run bench -- against | batch

import { availableParallelism, cpus, loadavg, release } from "node:os";
import { benchAgainst } from "./against.ts";
import { benchBatch } from "./batch.ts";
import { benchBlindPolicies } from "./blind-policies.ts";
import { benchCrowd } from "./crowd.ts";
import type { EpisodeTimes } from "./episodes.ts";
import { benchFamilies } from "./families.ts";
import { median, quantile, table } from "./figures.ts";
import { benchGuesses } from "./guesses.ts";
import { benchNative } from "./native.ts";
import { benchRecorded } from "./recorded.ts";
import { benchSiteCrowd } from "./site-crowd.ts";
import { benchSiteGroups } from "./site-groups.ts";
import { benchSiteHosts } from "./site-hosts.ts";
import { benchSites } from "./sites.ts";
import { benchSystemd } from "./systemd.ts";
import { benchThroughput } from "./throughput.ts";
import { benchTriage } from "./triage.ts";
import { benchVm } from "./vm.ts";

const COLUMNS = { reset: "Reset", step: "Step", untouched: "Grading, untouched", solved: "Grading, solved" } as const;
const KEYS = Object.keys(COLUMNS) as (keyof typeof COLUMNS)[];

function print(title: string, groups: Record<string, readonly EpisodeTimes[]>, cell: (ms: number[]) => string): void {
  const rows = Object.entries(groups).map(([label, times]) => [
    label,
    ...KEYS.map((key) => cell(times.map((time) => time[key]))),
  ]);
  console.log(`${table([title, ...Object.values(COLUMNS)], rows)}\n`);
}

function printByTask(host: string, times: readonly EpisodeTimes[]): void {
  const groups = times.map(({ task }) => [task, times.filter((time) => time.task === task)] as const);
  print(`${host}: median ms`, Object.fromEntries(groups), (ms) => median(ms).toFixed(0));
}

const PARTS = [
  "native",
  "crowd",
  "throughput",
  "batch",
  "families",
  "systemd",
  "sites",
  "groups",
  "site-crowd",
  "hosts",
  "blind",
  "vm",
  "triage",
  "guesses",
  "recorded",
];
const parts = process.argv.length > 2 ? process.argv.slice(2) : PARTS;
const checkout = process.env.BENCH_CHECKOUT;
if (!parts.every((part) => PARTS.includes(part) || (part === "against" && checkout)))
  throw new Error(`Expected any of ${PARTS.join(", ")}, or against with another checkout in BENCH_CHECKOUT.`);
const machine = `${availableParallelism()} × ${cpus()[0]?.model}, Linux ${release()}, Node ${process.version}`;
console.log(`${machine}, load ${loadavg()[0]?.toFixed(1)}\n`);

const hosts: Record<string, readonly EpisodeTimes[]> = {};
if (parts.includes("native")) {
  hosts["native, alone"] = await benchNative();
  printByTask("native", hosts["native, alone"]);
}
if (parts.includes("crowd")) await benchCrowd();
if (parts.includes("throughput")) await benchThroughput();
if (parts.includes("batch")) await benchBatch(checkout);
if (parts.includes("families")) await benchFamilies();
if (parts.includes("systemd")) await benchSystemd();
if (parts.includes("sites")) await benchSites();
if (parts.includes("groups")) await benchSiteGroups();
if (parts.includes("site-crowd")) await benchSiteCrowd();
if (parts.includes("hosts")) await benchSiteHosts();
if (parts.includes("blind")) await benchBlindPolicies();
if (parts.includes("against") && checkout) await benchAgainst(checkout);
if (parts.includes("triage")) await benchTriage();
if (parts.includes("guesses")) benchGuesses();
if (parts.includes("recorded")) await benchRecorded();
if (parts.includes("vm")) {
  const { startMs, capacity, alone, atCapacity } = await benchVm();
  console.log(`The emulated server listened after ${(startMs / 1000).toFixed(1)} s.\n`);
  printByTask("emulated", alone);
  Object.assign(hosts, { "emulated, alone": alone, [`emulated, ${capacity} at once`]: atCapacity });
}
if (Object.keys(hosts).length > 0)
  print("Median (slowest) ms", hosts, (ms) => `${median(ms).toFixed(0)} (${quantile(ms, 1).toFixed(0)})`);
console.log("Every verdict was right.");
