import * as kit from "../../kit.ts";

type Tuning = Readonly<Record<"proxyRetries" | "proxyDeadlineMs" | "attempts" | "apiDeadlineMs" | "queue", number>>;

export function keyOf(tuning: Tuning, tooSoon: number, api: string, renderer: string): kit.Key {
  const { proxyRetries, proxyDeadlineMs, attempts, apiDeadlineMs, queue } = tuning;
  const kind = ["overload", "setting", "limit"] as const;
  const inProxy = (...names: string[]) => ({ component: "haproxy", where: [kit.HAPROXY_CONFIG, ...names] });
  const inApi = (name: string) => ({ component: api, where: [`/etc/${api}.conf`, name] });
  const retries = [
    ...(proxyRetries > 0 ? [{ ...inProxy("retries", "retry-on"), line: `retries ${proxyRetries}` }] : []),
    ...(attempts > 1 ? [{ ...inApi("attempts"), line: `attempts = ${attempts}` }] : []),
  ];
  const deadlines = [
    ...(proxyDeadlineMs === tooSoon ? [{ ...inProxy("timeout server"), line: `timeout server ${tooSoon}ms` }] : []),
    ...(apiDeadlineMs === tooSoon ? [{ ...inApi("deadline_ms"), line: `deadline_ms = ${tooSoon}` }] : []),
  ];
  /** Where both tiers have a share in a fault, either one may be named. */
  const inEither = (tiers: typeof retries) => ({
    component: tiers.map(({ component }) => component),
    kind,
    where: tiers.flatMap(({ where }) => where),
    signal: kit.nth(tiers, 0).line,
  });
  return {
    causes: [
      {
        component: renderer,
        kind,
        where: [`/etc/${renderer}.conf`, "queue"],
        signal: `queue = ${queue}`,
        detail: [`queue ${queue}`, queue === 0 ? "unbounded" : String(queue)],
        why: `The queue of ${renderer} keeps far more jobs than it can finish in time.`,
      },
      {
        ...inEither(retries),
        detail: [
          ...retries.map(({ line }) => line),
          `${proxyRetries} retries`,
          `${attempts} attempts`,
          "all-retryable-errors",
        ],
        why: "A request that fails is tried too many times.",
      },
      {
        ...inEither(deadlines),
        detail: [`${tooSoon}`, `${tooSoon}ms`],
        why: "A deadline passes before a long document can be done, and the call is made again.",
      },
    ],
    affected: ["haproxy", api, renderer],
  };
}
