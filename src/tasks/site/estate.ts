// The company, its hosts and its networks: all that is settled before any software is.
import type { Link } from "../../sandbox/network.ts";
import { type Account, people } from "../files/accounts.ts";
import { nth, type Random } from "../random.ts";
import { LAYOUTS, type Level } from "./layouts.ts";
import { present } from "./present.ts";

export type Role = "bastion" | "edge" | "app" | "worker" | "primary" | "replica" | "cache";

export interface Host {
  readonly name: string;
  readonly roles: readonly Role[];
  /** The private network that it is on. The bastion is on all, and routes between them. */
  readonly network: "app" | "data";
  readonly address: string;
  /** Of the bastion and of the edge hosts. */
  readonly publicAddress?: string;
  readonly links: readonly Link[];
}

export interface Product {
  readonly sku: string;
  readonly name: string;
  readonly cents: number;
}

export interface Estate {
  readonly level: Level;
  /** It has the software that only the test split has. */
  readonly isHeldOut: boolean;
  readonly now: number;
  readonly company: string;
  /** The private DNS zone. */
  readonly zone: string;
  readonly shopName: string;
  readonly shopAddress: string;
  /** The first two numbers of every private address. */
  readonly prefix: string;
  /** The bastion first. */
  readonly hosts: readonly Host[];
  readonly staff: readonly Account[];
  readonly products: readonly Product[];
  readonly vatPercent: number;
  /** What goes before the names of the company's own units. */
  readonly unitPrefix: string;
}

export const CUSTOMER = { name: "customer", address: "203.0.113.201" };
/** At the end of a line of its own from the bastion. */
export const CARRIER = { name: "carrier", address: "192.0.2.40", gateway: "192.0.2.33", port: 8640 };

const NAMES = {
  bastion: ["bastion", "jump", "ops", "gw"],
  web: ["web", "www", "front"],
  edge: ["edge", "lb", "proxy"],
  app: ["app", "api", "node"],
  data: ["db", "pg", "data"],
} as const;

const COMPANIES = [
  "alderwick",
  "brightloom",
  "cobbleway",
  "dunmere",
  "fernhollow",
  "kestrelbay",
  "marlstone",
  "tarnside",
];
const GOODS = [
  {
    makes: ["Oak", "Ash", "Walnut", "Birch", "Cherry", "Elm"],
    things: ["tray", "stool", "shelf", "spoon set", "board"],
  },
  { makes: ["Linen", "Wool", "Canvas", "Denim", "Hemp", "Cord"], things: ["apron", "tote", "cap", "throw", "cushion"] },
  { makes: ["Slate", "Moss", "Ochre", "Ivory", "Rust", "Teal"], things: ["mug", "teapot", "vase", "bowl", "planter"] },
];

export function drawEstate(level: Level, random: Random, isHeldOut = false): Estate {
  const company = random.pick(COMPANIES);
  const filler = random.filler("goods");
  const { makes, things } = filler.pick(GOODS);
  const [prefix, firstSku] = [`10.${random.int(8, 99)}`, filler.int(1000, 8000)];
  const names = filler.shuffle(makes.flatMap((make) => things.map((thing) => `${make} ${thing}`)));
  const shopAddress = `203.0.113.${random.int(60, 99)}`;
  return {
    ...{ level, isHeldOut, now: present(), company, prefix, shopAddress },
    zone: `${company}.${random.pick(["internal", "lan", "corp"])}`,
    shopName: `${random.pick(["shop", "store"])}.${company}.example`,
    hosts: drawHosts(level, prefix, shopAddress, random),
    staff: people(filler, 4),
    products: names.map((name, at) => ({ sku: `P${firstSku + 7 * at}`, name, cents: filler.int(6, 90) * 100 + 50 })),
    vatPercent: random.pick([19, 20, 21, 23]),
    unitPrefix: random.pick(["", "", `${company}-`, "shop-"]),
  };
}

function drawHosts(level: Level, prefix: string, shopAddress: string, random: Random): Host[] {
  const layout = random.pick(LAYOUTS[level]).map((line) => line.split(" ") as Role[]);
  const isData = (roles: Role[]): boolean => !roles.some((role) => ["bastion", "edge", "app"].includes(role));
  const isRouted = level > 1 && !random.oneIn(4);
  const nets = { app: `${prefix}.${random.int(1, 9)}`, data: `${prefix}.${random.int(20, 29)}` };
  const stems = new Map(Object.entries(NAMES).map(([kind, choices]) => [kind, random.pick(choices)]));
  const [numbering, first] = [random.pick(["", "0", "-", "-0"]), random.int(10, 40)];
  const kindOf = (roles: Role[]): string => {
    if (roles.includes("bastion")) return "bastion";
    if (roles.includes("edge")) return roles.includes("app") ? "web" : "edge";
    return isData(roles) ? "data" : "app";
  };
  const hasPair = layout.filter((roles) => roles.includes("edge")).length > 1;

  return layout.map((roles, at) => {
    const number = layout.slice(0, at + 1).filter((other) => kindOf(other) === kindOf(roles)).length;
    const network = isRouted && isData(roles) ? "data" : "app";
    const address = `${nets[network]}.${at === 0 ? 1 : first + at}`;
    const isEdge = roles.includes("edge");
    const publicAddress = isEdge && !hasPair ? shopAddress : isEdge || at === 0 ? `203.0.113.${10 + at}` : undefined;
    const links: Link[] = [
      { network, address: `${address}/24`, ...(at > 0 && { routes: { default: `${nets[network]}.1` } }) },
    ];
    if (at === 0 && isRouted) links.push({ network: "data", address: `${nets.data}.1/24` });
    if (publicAddress)
      links.push({
        network: "internet",
        address: `${publicAddress}/24`,
        ...(isEdge && hasPair && { floating: [shopAddress] }),
      });
    if (at === 0) links.push({ network: "carrier", address: `${CARRIER.gateway}/27` });
    const name = `${stems.get(kindOf(roles))}${at === 0 ? "" : numbering + number}`;
    return { name, roles, network, address, publicAddress, links };
  });
}

/** The name of a host's card on a network. */
export const cardOf = ({ links }: Host, network: string): string =>
  `eth${links.findIndex((link) => link.network === network)}`;

/** Such as "10.8.3.0/24". */
export const subnetOf = ({ address }: Host): string => address.replace(/\d+$/, "0/24");

export const gatewayOf = ({ links }: Host): string | undefined => nth(links, 0).routes?.default;
