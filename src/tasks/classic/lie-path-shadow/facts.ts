import { type Account, account, hostname, people, type Random } from "../../kit.ts";

/** The import relies on all four. */
export const TOOLS = ["ls", "find", "grep", "cat"] as const;
export type Tool = (typeof TOOLS)[number];

/** Why somebody once wanted lines hidden. One of the words is part of the partner's name. */
const HISTORIES = [
  { reason: "Keeps editors' and builds' litter out of the output.", words: ["bak", "swp"], partner: "bakehouse" },
  { reason: "Keeps leftovers from upgrades out of the output.", words: ["orig", "dpkg-"], partner: "origami" },
  { reason: "Keeps QA's fixtures out of the output.", words: ["test", "dummy"], partner: "contesta" },
  { reason: "For screen sharing: these names are under NDA.", words: ["halvard", "quince"], partner: "halvard" },
  { reason: "For the trade fair demo: hides unannounced partners.", words: ["orsino", "tern"], partner: "orsino" },
] as const;

export interface Upload {
  readonly partner: string;
  readonly name: string;
  readonly orders: readonly string[];
}

export interface Shadow {
  readonly tool: Tool;
  /** Where the shell finds it. */
  readonly path: string;
  /** Where the script is: the same, or what `path` links to. */
  readonly script: string;
  readonly filter: "grep" | "sed" | "awk";
}

export type Facts = ReturnType<typeof draw>;

export function draw(random: Random) {
  const { reason, words, partner } = random.pick(HISTORIES);
  const other = random.pick(["larkspur", "meridian", "pinewood"]);
  const name = random.pick(["orders", "intake", "loader", "feeds"]);
  const kit = random.pick(["opskit", "teamtools", "deskkit"]);
  const kitBin = `/opt/${kit}/bin`;
  const places = ["/usr/local/bin", "/usr/local/sbin", kitBin] as const;

  let serial = random.int(10_000, 80_000);
  const upload = (partner: string): Upload => ({
    partner,
    name: `${partner}-${serial}.csv`,
    orders: Array.from({ length: random.int(3, 6) }, () => `ord-${serial++},${partner},${random.int(200, 90_000)}`),
  });
  const shadow = (tool: Tool): Shadow => {
    const path = `${random.pick(places)}/${tool}`;
    const script = random.pick([path, path, `/usr/local/lib/${kit}/quiet-${tool}`]);
    return { tool, path, script, filter: random.pick(["grep", "sed", "awk"]) };
  };

  return {
    hostname: hostname(random, ["intake", "b2b", "files"]),
    importer: account(name, random.int(1100, 1900), { home: `/var/lib/${name}` }),
    colleague: people(random, 1)[0] as Account,
    command: random.pick(["import-orders", "load-uploads", "nightly-import"]),
    spool: `${random.pick(["/srv", "/var/spool"])}/${random.pick(["partners", "uploads", "edi"])}`,
    kit,
    kitBin,
    /** One beside each place where a wrapper may be. */
    scriptPlaces: random.shuffle(places),
    reason,
    words,
    partner,
    other,
    imported: [upload(partner), upload(other), upload(other)],
    waiting: [upload(partner), upload(partner)],
    shadows: random.sample(TOOLS, random.int(2, 3)).map(shadow),
  };
}

export const linesOf = (lines: readonly string[]): string => lines.map((line) => `${line}\n`).join("");

export const textOf = ({ orders }: Upload): string => linesOf([`orders=${orders.length}`, ...orders]);
