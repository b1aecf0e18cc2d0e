// Outages and floods, and their harmless likenesses. Each has a stretch of the world's time to itself.
import { nth, type Random } from "../../tasks/random.ts";
import type { Names } from "../services.ts";
import { PARTNERS } from "./shop.ts";
import { HOUR, MINUTE, type PlannedFault, type Step, UNAVAILABLE } from "./steps.ts";

const ROUND = [
  "store",
  "courtesy",
  "flood",
  "service",
  "crawl",
  "partner",
  "courtesy",
  "store",
  "crawl",
  "service",
] as const;
const CAN_BE_STOPPED = ["cart", "pricing", "shipping", "inventory", "payment", "accounts"] as const;

export interface Mishap {
  readonly steps: readonly Step[];
  readonly from: number;
  readonly until: number;
  /** None if it harms no shopper. */
  readonly fault?: PlannedFault;
}

export function drawMishaps(random: Random, names: Names, opens: number, hours: number): Mishap[] {
  const count = Math.max(2, Math.round(hours / 4));
  const stretch = Math.floor((hours * HOUR - 2 * HOUR) / count);
  const kinds = random.shuffle(Array.from({ length: count }, (_, at) => nth(ROUND, at % ROUND.length)));
  return kinds.map((kind, index) => {
    const from = opens + HOUR + index * stretch + random.int(0, stretch - 50 * MINUTE);
    if (kind === "flood" || kind === "crawl") return crawl(random, names, from, kind === "flood");
    const choices = {
      store: ["redis", "postgres"],
      service: CAN_BE_STOPPED.map((role) => names[role]),
      partner: PARTNERS,
      courtesy: ["suggestly", "suggestly", "mediahub"],
    };
    const [service, how] = [random.pick(choices[kind]), random.pick(["stopped", "hung"])];
    const until = from + random.int(12 * MINUTE, 35 * MINUTE);
    const [begins, ends]: [Step, Step] = [
      { do: "stop", at: from, service, how },
      { do: "start", at: until, service },
    ];
    const fault: PlannedFault = {
      ...{ kind: "outage", component: service, service, begins, ends, signatures: [UNAVAILABLE] },
      also: kind === "partner" ? [{ kind: "dependency", component: service }] : [],
      shape: `${how} ${kind}`,
      why: `${service} ${how === "hung" ? "answered nothing, so calls to it timed out" : "refused every connection"}`,
    };
    return { steps: [begins, ends], from, until, fault: kind === "courtesy" ? undefined : fault };
  });
}

function crawl(random: Random, { storefront, catalog }: Names, from: number, isFlood: boolean): Mishap {
  const rate = isFlood ? random.int(260, 320) : random.int(20, 30);
  const addresses = Array.from({ length: random.int(1, 3) }, () => `203.0.113.${random.int(1, 254)}`);
  const until = from + random.int(10 * MINUTE, 18 * MINUTE);
  const begins: Step = { do: "flood", at: from, until, requests_a_minute: rate, addresses };
  const fault: PlannedFault = {
    ...{ kind: "flood", component: storefront, service: catalog, begins, signatures: [UNAVAILABLE] },
    ...{ also: [], shape: "flood" },
    why: `${addresses.join(", ")} asked for the feed ${rate} times a minute, which took every worker of ${catalog}`,
  };
  return { steps: [begins], from, until, fault: isFlood ? fault : undefined };
}
