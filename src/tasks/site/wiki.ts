import { type FileSpec, file } from "../files/files.ts";
import type { Random } from "../random.ts";
import { DAY, dateOf, stamp, WINDOW } from "./present.ts";
import type { Site } from "./site.ts";

export const WIKI = "/srv/wiki";

const table = (header: readonly string[], rows: readonly (readonly (string | number)[])[]): string =>
  [header, header.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |\n`).join("");

const list = (items: readonly string[]): string => items.map((item) => `- ${item}\n`).join("");

/** They are drawn with no regard to the fault, so one may point the right way or the wrong. */
const INCIDENTS = [
  [
    "orders-refused",
    "Orders were refused for 25 minutes",
    "A password had been changed in the database and not on one host.",
    "Change both in one sitting.",
  ],
  [
    "late-parcels",
    "Nothing shipped for a morning",
    "The carrier had moved its API, and our DNS still had the old address.",
    "They now warn us by mail.",
  ],
  [
    "browser-warning",
    "Browsers warned customers off",
    "The certificate ran out on a Sunday.",
    "It is now renewed a month ahead.",
  ],
  ["slow-pages", "Pages took ten seconds", "An export held a lock on the orders.", "Exports wait for the window."],
  [
    "fix-came-undone",
    "The same outage twice in an hour",
    "A fix was made on the host, and the next convergence undid it.",
    "Fix the repository.",
  ],
  [
    "wrong-totals",
    "Forty orders were undercharged",
    "The price list and the catalogue disagreed.",
    "We honoured the totals. Finance wrote them off.",
  ],
  [
    "lost-queue",
    "Sixty parcels were never sent",
    "The queue was flushed to get rid of one bad job.",
    "There is now a command to queue them again.",
  ],
  [
    "full-disk",
    "Labels could not be printed",
    "Debug output had filled the spool.",
    "Switch it off again when you are done.",
  ],
] as const;

export function wikiOf(site: Site, random: Random): FileSpec[] {
  const { company, hosts, now, zone, shopName, shopAddress, staff } = site.estate;
  const addresses = hosts.map(({ name, roles, links }) => [
    name,
    roles.join(", "),
    links.map(({ network, address }) => `${address} (${network})`).join(", "),
  ]);
  const services = site.offers.map(({ unit, hosts, port, name }) => [
    unit,
    hosts.map((host) => host.name).join(", "),
    port,
    name ? `${name}.${zone}` : "",
  ]);
  const pages: Record<string, string | undefined> = {
    README: `# ${company} operations

The shop is https://${shopName}, at ${shopAddress}. \`ssh NAME\` reaches every host. Each part has a page in this folder.

Changes go out in a weekly window, after which every host is rebooted. The last ran from ${stamp(now - WINDOW).slice(0, 16)} to \
${stamp(now).slice(11, 16)} UTC.

## What we promise

All of it holds when you hand over, and still holds once config management has converged and every host has rebooted.

${list(site.promises.map(({ claim }) => claim))}
## Hosts

${table(["Host", "Roles", "Addresses"], addresses)}
${table(["Unit", "On", "Port", "Name"], services)}`,
    oddities: `# Things that look wrong and are not\n\nNot complete.\n\n${list(random.shuffle(site.builds.flatMap(({ oddities = [] }) => oddities)))}`,
    ...Object.fromEntries(site.components.map((component) => [component.id, site.build(component).page])),
  };
  const incidents = random.sample(INCIDENTS, 3).map(([name, title, cause, lesson]) => {
    const mtime = now - random.int(20, 400) * DAY;
    const text = `# ${title}\n\n${dateOf(mtime)}, written up by ${random.pick(staff).name}.\n\n${cause} ${lesson}\n`;
    return file(`${WIKI}/incidents/${dateOf(mtime)}-${name}.md`, text, { mtime });
  });
  const written = Object.entries(pages).flatMap(([name, text]) =>
    text ? file(`${WIKI}/${name}.md`, text, name === "README" ? { mtime: now } : {}) : [],
  );
  return [...written, ...incidents];
}
