import { basename } from "node:path/posix";
import type { Collector, Item, Look, Steps } from "./collector.ts";
import { ALTERED_PROGRAMS, accountLook, type Component, program, service, subsystems } from "./components.ts";
import { fileLook, LocalFiles } from "./files.ts";
import { hostNamesIn, urlsIn, wordsIn } from "./mentions.ts";
import type { Probe } from "./script.ts";
import { gauges, trends } from "./trends.ts";

/** The machine as a whole, before any component is picked. */
export interface Survey {
  readonly files: LocalFiles;
  readonly components: ReadonlyMap<Component, readonly Item[]>;
  /** Evidence of the complaint, which belongs to no one component. */
  readonly symptoms: readonly Item[];
  /** The accounts that the ticket names. */
  readonly accounts: readonly Look[];
}

const SERVICES: Probe = { call: ["service_names"] };
const ACCOUNTS: Probe = { call: ["site_accounts"] };
const LISTINGS: Probe[] = [
  { call: ["edited_config"] },
  { call: ["local_files"], bytes: 9000 },
  { call: ["site_files"], bytes: 12000 },
];

/** The tools that probes lean on, of which busybox has a version that will do. */
const REPLACEABLE = "awk cat cut date grep head id ls readlink sed sort stat tail tr wc".split(" ");
const MOST_SERVICES = 16;
const MOST_PROGRAMS = 6;
const NAME = /^\w[\w.@-]*$/;

/** `reproductions` are looks that show the complaint. Gauges are read before them, and twice after, `pauseS` apart. */
export async function* surveyMachine(
  collector: Collector,
  ticket: string,
  reproductions: readonly Look[],
  pauseS: number,
): Steps<Survey> {
  const readings = [gauges(1, 0), gauges(2, pauseS), gauges(3, pauseS)] as const;
  yield* collector.take("Checking the tools before trusting them.", [ALTERED_PROGRAMS, readings[0]]);
  const altered = collector.linesOf(ALTERED_PROGRAMS).map((line) => basename(line.split(" ")[0] ?? ""));
  if (!altered.includes("busybox")) collector.distrusted = REPLACEABLE.filter((tool) => altered.includes(tool));

  yield* collector.take("Listing services, accounts and the files that no package owns.", [
    SERVICES,
    ACCOUNTS,
    ...LISTINGS,
  ]);
  const files = new LocalFiles(LISTINGS.flatMap((probe) => collector.linesOf(probe)));
  const words = wordsIn(ticket);
  const services = collector
    .linesOf(SERVICES)
    .filter((name) => NAME.test(name))
    .slice(0, MOST_SERVICES);
  const programs = files.paths
    .filter((path) => /^\/(?!usr\/s?bin).*\/s?bin\/[^/]+$|^\/opt\/[^/]+\/[^/.]+(\.sh|\.py)?$/.test(path))
    .map((path) => basename(path))
    .filter((name) => words.has(name) && !/^[A-Z]+$/.test(name) && !services.includes(name));

  const runScript = (name: string) =>
    fileLook(`/etc/${files.paths.includes(`/etc/sv/${name}/run`) ? "sv" : "service"}/${name}/run`);
  const symptomLooks: Look[] = [
    ...urlsIn(ticket).map(
      (url): Look => ({ title: `A request to ${url}`, call: ["fetch_url", url], bytes: 1300, seconds: 6 }),
    ),
    ...reproductions,
    { title: "Complaints in the latest logs", call: ["log_complaints", ""], bytes: 3000 },
  ];
  yield* collector.take("Reproducing the complaint, and reading the gauges again.", [
    ...symptomLooks,
    ...services.map(runScript),
    ...readings,
  ]);

  const all = [
    ...services.map((name) => service(name, collector.linesOf(runScript(name)).join("\n"))),
    ...[...new Set(programs)].slice(0, MOST_PROGRAMS).map(program),
    ...subsystems(hostNamesIn(ticket)),
  ];
  yield* collector.take(
    "Surveying every component.",
    all.flatMap(({ survey }) => survey),
  );

  const symptoms = [
    ...collector.itemsOf(symptomLooks),
    ...collector.add(
      { title: "What moves over time", call: ["trends"] },
      trends(readings.map((probe) => collector.linesOf(probe))),
    ),
  ];
  return {
    files,
    symptoms,
    components: new Map(all.map((component) => [component, collector.itemsOf(component.survey)])),
    accounts: collector
      .linesOf(ACCOUNTS)
      .filter((user) => words.has(user))
      .map(accountLook),
  };
}
