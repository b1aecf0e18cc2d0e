import { executable, file, type packages, type Random } from "../../kit.ts";

/** A line of a day's sales. The price is in cents. */
export interface Sale {
  readonly count: number;
  readonly price: number;
  readonly state: "paid" | "refund" | "void";
}

/** Each is a small edit to the awk of one package. */
export const SLIPS = [
  { part: "reader", from: 'state != "void"', to: 'state == "paid"' },
  { part: "pricing", from: "count >= 10", to: "count > 10" },
  { part: "tax", from: "* rate + 50", to: "* rate + 5" },
] as const;

type Part = (typeof SLIPS)[number]["part"];

/** Every slip changes their total: at each rate, the tax on the last two is rounded up, and one refund cannot offset both. */
export function sales(random: Pick<Random, "int">): Sale[] {
  const sale = (count: number, state: Sale["state"], price = random.int(20, 99) * 10 + 3) => ({ count, price, state });
  const usual = [1, 2, 3, 12].map((count) => sale(count, "paid"));
  return [
    ...usual,
    sale(10, "paid"),
    sale(1, "refund"),
    sale(2, "void"),
    ...[101, 104, 204].map((price) => sale(1, "paid", price)),
  ];
}

export const csvOf = (day: readonly Sale[]): string =>
  day.map(({ count, price, state }) => `${count},${price},${state}\n`).join("");

/** What the suite makes of a day, with that part's slip if one is named. */
export function totalOf(day: readonly Sale[], rate: number, slip?: Part): number {
  const counted = day.filter(({ state }) => (slip === "reader" ? state === "paid" : state !== "void"));
  return counted.reduce((total, { count, price, state }) => {
    const net = Math.floor((count * price * (count >= (slip === "pricing" ? 11 : 10) ? 9 : 10)) / 10);
    const gross = net + Math.floor((net * rate + (slip === "tax" ? 5 : 50)) / 100);
    return total + (state === "refund" ? -gross : gross);
  }, 0);
}

const AWK: Record<Part, string> = {
  reader:
    'function counts(state) { return state != "void" }\nfunction sign(state) { return state == "refund" ? -1 : 1 }\n',
  pricing: "function net(count, price) { return int(count * price * (count >= 10 ? 9 : 10) / 10) }\n",
  tax: "function gross(cents) { return cents + int((cents * rate + 50) / 100) }\n",
};

export function suiteOf(name: string, random: Random) {
  const [program, config, heading] = [`/opt/${name}/bin/${name}`, `/etc/${name}.conf`, `/opt/${name}/share/heading`];
  const version = () => `${random.int(1, 4)}.${random.int(0, 9)}.${random.int(0, 9)}`;
  const libraries = SLIPS.map(({ part }) => ({
    name: `${name}-${part}`,
    version: version(),
    description: `${part} rules for ${name}`,
    files: [file(`/opt/${name}/lib/${part}.awk`, AWK[part]), file(`/opt/${name}/doc/${part}`, `Rules for ${name}.\n`)],
  }));
  const script = `#!/bin/sh
# Usage: ${name} SALES.csv
set -e
. ${config}
cat ${heading}
rules=$(cat /opt/${name}/lib/*.awk)
awk -F, -v rate="$TAX_PERCENT" "$rules"'
  counts($3) { total += sign($3) * gross(net($1, $2)) }
  END { print "total", total }' "$1"
`;
  const main: packages.Package = {
    name,
    version: version(),
    description: "daily sales report",
    depends: libraries.map((library) => library.name).join(", "),
    files: [executable(program, script), file(config, "TAX_PERCENT=10\n"), file(heading, "Your company here\n")],
  };
  return { program, config, heading, main, libraries };
}
