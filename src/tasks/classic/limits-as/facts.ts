import { type Account, account, hostname, people, type Random } from "../../kit.ts";

export const LIMITS_FILE = "/etc/security/limits.conf";
export const LIMITS_DIRECTORY = "/etc/security/limits.d";
export const INDEX_MEBIBYTES = 1536;

/** A memory limit that is too low for the parser. The two are on different resources, so each can be seen alone. */
export interface Cap {
  readonly id: string;
  /** As limits.conf names it. */
  readonly item: "as" | "data";
  readonly setBy: "pam" | "profile";
  readonly path: string;
  readonly text: string;
  readonly kilobytes: number;
}

const REASONS = [
  "Stopgap after the out-of-memory incident in March.",
  "Carried over from the old 2 GB host.",
  "From the hardening baseline, revision 4.",
  "Keeps a runaway job from swapping the host.",
];

export type Facts = ReturnType<typeof draw>;

export function draw(random: Random) {
  const name = random.pick(["billing", "rating", "settle", "metering", "recon"]);
  const worker = account(name, random.int(1100, 1900), { home: `${random.pick(["/srv", "/var/lib"])}/${name}` });
  const jobs = random.pick(["batch", "jobs", "svc"]);
  const program = random.pick(["cdrparse", "tallyd", "ledgerscan", "usagesum"]);
  const dropIns = random.sample(["20-memory", "30-baseline", "50-tuning", "60-batch", "90-local"], 2);
  const reasons = random.sample(REASONS, 2);

  const cap = (id: string, item: Cap["item"], setBy: Cap["setBy"], path: string): Cap => {
    const kilobytes = random.pick([262144, 393216, 512000, 786432, 1048576]);
    const ulimit = `ulimit -d ${kilobytes}`;
    const inProfile = path.startsWith("/etc") ? `[ "$USER" != ${name} ] || ${ulimit}` : ulimit;
    const inPam = [random.pick([name, `@${jobs}`, "*"]), random.pick(["hard", "-"]), item, kilobytes].join("\t");
    return { id, item, setBy, path, kilobytes, text: `# ${reasons.pop()}\n${setBy === "pam" ? inPam : inProfile}\n` };
  };
  const [dataSetBy, dataPath] = random.pick([
    ["pam", `${LIMITS_DIRECTORY}/${dropIns[1]}.conf`],
    ["profile", `${worker.home}/.profile`],
    ["profile", `/etc/profile.d/${dropIns[1]}.sh`],
  ]);

  return {
    hostname: hostname(random, ["batch", "calc", "etl"]),
    worker,
    jobs,
    analysts: random.pick(["analysts", "research", "finance"]),
    analyst: people(random, 1)[0] as Account,
    program,
    parser: `${random.pick(["/usr/local/bin", `/opt/${program}/bin`])}/${program}`,
    input: `${worker.home}/incoming/usage-${random.int(100, 999)}.csv`,
    records: Array.from({ length: 40 }, () => `AC-${random.int(1001, 1006)},${random.int(5, 9000)}\n`).join(""),
    rulesFile: random.pick(["/etc/host-rules.txt", "/usr/local/share/doc/host-rules.txt"]),
    agreedFile: random.pick([LIMITS_FILE, `${LIMITS_DIRECTORY}/10-shared-host.conf`]),
    workerProcesses: random.pick([64, 96, 128]),
    analystProcesses: random.pick([100, 150, 200]),
    analystKilobytes: random.pick([524288, 1048576]),
    caps: [
      cap("address-space", "as", "pam", random.pick([LIMITS_FILE, `${LIMITS_DIRECTORY}/${dropIns[0]}.conf`])),
      cap("data-size", "data", dataSetBy, dataPath),
    ] as const,
  };
}
