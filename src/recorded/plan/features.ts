// What is added to the shop as a world goes on. Shoppers choose a feature by a field of their request.
import type { Random } from "../../tasks/random.ts";
import type { Role } from "../services.ts";

export const FIELDS = {
  filter: "catalog",
  coupon: "pricing",
  speed: "shipping",
  extra: "checkout",
} as const satisfies Record<string, Role>;
export type Field = keyof typeof FIELDS;

export interface Terms {
  /** For the template's blanks. */
  readonly values: Readonly<Record<string, string | number>>;
  /** What is promised: in words, and in Python for the shoppers, who share no code with the shop. */
  readonly words: string;
  readonly promise: string;
}

interface Kind {
  readonly field: Field;
  readonly template: string;
  draw(random: Random): Terms;
}

export const CATEGORIES = ["lighting", "furniture", "kitchen", "decor", "garden"];

function categoriesOf(random: Random) {
  const [category, other] = random.sample(CATEGORIES, 2);
  return { category, other };
}

function kind<Values extends Terms["values"]>(
  field: Field,
  template: string,
  draw: (random: Random) => Values,
  terms: (values: Values) => [words: string, promise: string],
): Kind {
  return {
    field,
    template,
    draw(random) {
      const values = draw(random);
      const [words, promise] = terms(values);
      return { values, words, promise };
    },
  };
}

const courier: Kind = {
  field: "speed",
  template: "courier",
  draw(random) {
    const [each, width] = [random.int(2, 9) * 10, random.pick([80, 120, 200, 300])];
    const rows = Array.from({ length: Math.ceil(9000 / width) }, (_, at) => [
      1000 + at * width,
      random.int(2, 18) * 50,
      random.int(1, 3),
    ]);
    const districts = rows.map(([from, fee, days]) => `    {"from": ${from}, "surcharge": ${fee}, "days": ${days}},`);
    const district = `${JSON.stringify(rows)}[(postcode - 1000) // ${width}]`;
    return {
      values: { each, districts: districts.join("\n") },
      words: `It costs the standard fee, the district's surcharge, and ${each} for each unit after the first. It takes the district's days, or the standard days if those are fewer. Each district is given as its first postcode, surcharge and days: ${rows.map((row) => row.join(" ")).join(", ")}.`,
      promise: `fee + ${district}[1] + ${each} * (sum(one.count for one in lines) - 1), min(days, ${district}[2])`,
    };
  },
};

type Row = Record<string, string | number>;

/** The items of a list in the code, each on one line or with a line for each field. */
const codeOf = (rows: readonly Row[], isTall = false): string =>
  rows
    .map((row) => Object.entries(row).map(([name, value]) => `"${name}": ${JSON.stringify(value)}`))
    .map((fields) => (isTall ? `    {\n        ${fields.join(",\n        ")},\n    },` : `    {${fields.join(", ")}},`))
    .join("\n");
const wordsOf = (rows: readonly Row[]): string => rows.map((row) => Object.values(row).join(" ")).join(", ");

const rateCard: Kind = {
  field: "speed",
  template: "rate-card",
  draw(random) {
    const bands = Array.from({ length: random.int(14, 24) }, (_, at) => 600 * (at + 1));
    const rates = ["DE", "FR", "NL", "CH", "GB"].flatMap((country) =>
      bands.map((up_to) => ({ country, up_to, fee: 400 + up_to / 20 + random.int(0, 20) * 10 })),
    );
    const remote = Array.from({ length: 16 }, () => random.int(10, 90) * 100)
      .sort()
      .map((from) => ({ from, to: from + random.int(3, 9) * 100 - 1, surcharge: random.int(2, 12) * 50 }));
    const fees = `[r["fee"] for r in ${JSON.stringify(rates)} if r["country"] == country and grams <= r["up_to"]]`;
    const surcharge = `max([0] + [r["surcharge"] for r in ${JSON.stringify(remote)} if r["from"] <= postcode <= r["to"]])`;
    return {
      values: { rates: codeOf(rates), remote: codeOf(remote) },
      words: `It costs the fee of the country's lightest band that holds the parcel, and takes the standard days. To a remote area it takes a day more, and costs the dearest surcharge that applies too. A parcel that no band holds has the standard fee and days.\n\nEach band is given as its country, most grams and fee: ${wordsOf(rates)}.\n\nEach remote area is given as its first and last postcode and surcharge: ${wordsOf(remote)}.`,
      promise: `(lambda fees, more: (fees[0] + more, days + (more > 0)) if fees else (fee, days))(${fees}, ${surcharge})`,
    };
  },
};

const brochure: Kind = {
  field: "coupon",
  template: "brochure",
  draw(random) {
    const deals = Array.from({ length: random.int(18, 36) }, () => ({
      ...{ category: random.pick(CATEGORIES), units: random.int(1, 4), price: random.int(0, 9) * 1000 },
      ...{ percent: random.int(8, 30), most: random.int(2, 12) * 500 },
    }));
    const savings = `[min(d["most"], one.price * one.count * d["percent"] // 100) for d in ${JSON.stringify(deals)} if d["category"] == one.category and one.count >= d["units"] and one.price >= d["price"]]`;
    return {
      values: { deals: codeOf(deals, true) },
      words: `Each line of the basket gets the deal that saves most on it, of those that it qualifies for. A deal saves its percentage of the line's value, rounded down, up to its limit. Each is given as its category, least units, least unit price, percentage and limit: ${wordsOf(deals)}.`,
      promise: `sum(max([0] + ${savings}) for one in lines)`,
    };
  },
};

// biome-ignore format: a table
export const KINDS: readonly Kind[] = [
  kind("coupon", "category-sale",
    (random) => ({ ...categoriesOf(random), percent: random.int(12, 30), cap: random.int(3, 8) * 1000 }),
    ({ category, other, percent, cap }) => [
      `It is worth ${percent}% of the goods in ${category} and ${other}, rounded down, and at most ${cap}.`,
      `min(${cap}, sum(one.price * one.count for one in lines if one.category in ("${category}", "${other}")) * ${percent} // 100)`]),
  kind("coupon", "multi-buy",
    (random) => ({ group: random.int(2, 4) }),
    ({ group }) => [
      `The basket's units are put in groups of ${group}, dearest first. It is worth the cheapest unit of each full group.`,
      `sum(sorted((one.price for one in lines for _ in range(one.count)), reverse=True)[${group - 1}::${group}])`]),
  kind("coupon", "spend-ladder",
    (random) => ({ low: random.int(6, 12) * 1000, middle: random.int(18, 28) * 1000, high: random.int(40, 55) * 1000, bonus: random.int(5, 15) * 100 }),
    ({ low, middle, high, bonus }) => [
      `It is worth 1000 from a subtotal of ${low}, 3000 from ${middle} and 7000 from ${high}. Where it is worth anything, gold members get ${bonus} more.`,
      `0 if subtotal < ${low} else (1000 if subtotal < ${middle} else 3000 if subtotal < ${high} else 7000) + ${bonus} * (tier == "gold")`]),
  kind("speed", "locker",
    (random) => ({ small: random.int(2, 3) * 1000, medium: random.int(5, 7) * 1000, large: random.int(12, 16) * 1000, cheap: random.int(15, 30) * 10 }),
    ({ small, medium, large, cheap }) => [
      `It costs ${cheap} up to ${small} g, ${cheap + 200} up to ${medium} g and ${cheap + 450} up to ${large} g, and takes a day less than standard delivery, but at least two. A heavier parcel has the standard fee and days.`,
      `(fee, days) if grams > ${large} else (${cheap} + (0 if grams <= ${small} else 200 if grams <= ${medium} else 450), max(2, days - 1))`]),
  courier,
  rateCard,
  brochure,
  kind("speed", "freight",
    (random) => ({ crate: random.int(3, 5) * 1000, first: random.int(30, 45) * 10, further: random.int(12, 25) * 10 }),
    ({ crate, first, further }) => [
      `A crate holds ${crate} g. The first costs ${first} and each further one ${further}, but the whole never more than the standard fee. It takes two days more than standard delivery, or three with over two crates.`,
      `min(fee, ${first} + ${further} * ((grams - 1) // ${crate})), days + (3 if grams > ${2 * crate} else 2)`]),
  kind("extra", "wrapping",
    (random) => ({ ...categoriesOf(random), dear: random.int(30, 60) * 10, usual: random.int(10, 25) * 10, units: random.int(2, 4) }),
    ({ category, other, dear, usual, units }) => [
      `It costs ${dear} a unit in ${category}, nothing in ${other}, and ${usual} otherwise. At most ${units} units of each product are charged.`,
      `sum({"${category}": ${dear}, "${other}": 0}.get(one.category, ${usual}) * min(one.count, ${units}) for one in lines)`]),
  kind("extra", "cover",
    (random) => ({ from: random.int(6, 9) * 1000, mille: random.int(12, 35), least: random.int(20, 40) * 10 }),
    ({ from, mille, least }) => [
      `It insures each unit that costs ${from} or more, for ${mille} per mille of their value, rounded up, and at least ${least}. With nothing to insure it is free.`,
      `(lambda value: value and max(${least}, -(-value * ${mille} // 1000)))(sum(one.price * one.count for one in lines if one.price >= ${from}))`]),
  kind("extra", "set-up",
    (random) => ({ heavy: random.int(10, 18) * 100, visit: random.int(9, 19) * 100, each: random.int(3, 8) * 50 }),
    ({ heavy, visit, each }) => [
      `It costs ${visit} and ${each} for each unit that weighs ${heavy} g or more. With no such unit it is free.`,
      `(lambda units: units and ${visit} + ${each} * units)(sum(one.count for one in lines if one.grams >= ${heavy}))`]),
  kind("filter", "price-band",
    (random) => ({ least: random.int(2, 4) * 1000, most: random.int(6, 9) * 1000 }),
    ({ least, most }) => [`It keeps the products that cost from ${least} to ${most}.`, `${least} <= price <= ${most}`]),
  kind("filter", "bargains",
    (random) => ({ percent: random.pick([10, 20]), cheap: random.int(15, 30) * 100 }),
    ({ percent, cheap }) => [
      `It keeps the products that are at least ${percent}% below their list price, and those that cost under ${cheap}.`,
      `price < ${cheap} or (list_price - price) * 100 >= list_price * ${percent}`]),
  kind("filter", "room",
    (random) => ({ ...categoriesOf(random), material: random.pick(["Oak", "Brass", "Linen", "Steel", "Cork"]) }),
    ({ category, other, material }) => [
      `It keeps the products in ${category} and ${other}, but for those of ${material.toLowerCase()}.`,
      `category in ("${category}", "${other}") and not name.startswith("${material}")`]),
];

export const NOUNS: Record<Field, string> = {
  filter: "search filter",
  coupon: "coupon",
  speed: "way of delivery",
  extra: "extra",
};

const WORDS: Record<Field, string> = {
  filter: "picks edit finds choice corner nook list range",
  coupon: "SPRING HELLO TREAT CLUB HOME FEST BONUS THANKS",
  speed: "swift hop metro relay orbit arrow dash harbour",
  extra: "plus care touch prime ease comfort select grace",
};

/** The number keeps it apart from all others. */
export const featureName = (random: Random, field: Field, number: number): string =>
  `${random.pick(WORDS[field].split(" "))}${number}`;
