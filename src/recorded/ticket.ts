import { isoOf } from "./time.ts";
import type { Area, Complaint, Cut, Harm } from "./world.ts";

/** What a shopper notices. */
export type Symptom = keyof typeof SYMPTOMS;

/** As a shopper puts it. */
export const SYMPTOMS = {
  error: "got an error page",
  slow: "waited several seconds for the page",
  search_results: "did not get the products that fit the search",
  search_order: "got the results in the wrong order",
  price: "was shown the wrong price",
  sold_out: "was told that a product was sold out, though it was not",
  basket: "ended up with the wrong things in the basket",
  subtotal: "was shown a subtotal that did not match the basket",
  discount: "did not get the right discount",
  tax: "was asked for the wrong tax",
  shipping: "was asked for the wrong delivery fee",
  days: "was promised the wrong delivery time",
  extras: "was asked the wrong price for an extra",
  twice: "had one basket ordered twice",
  total: "was shown a total that did not add up",
  declined: "had a good card declined",
  charged: "was charged something other than the total",
  history: "did not find the new order at the top of the history",
} as const;

const AREAS: Record<Area, string> = {
  browsing: "while searching or looking at a product",
  basket: "while adding to the basket or removing from it",
  checkout: "while getting a quote, ordering or looking at past orders",
};

const dayOf = (us: number): string => isoOf(us).slice(0, 10);
export const minuteOf = (us: number): string => `${dayOf(us)} ${isoOf(us).slice(11, 16)}`;

export function whenOf({ time, window: [from, to] }: Pick<Cut, "time" | "window">): string {
  if (time === "exact") return `within ten minutes of ${minuteOf((from + to) / 2)} UTC`;
  return time === "range" ? `between ${minuteOf(from)} and ${minuteOf(to)} UTC` : `on ${dayOf(from)} (UTC)`;
}

export function wordsOf({ area, symptom }: Complaint): string {
  if (!area) return "had trouble with the shop";
  return `${symptom ? SYMPTOMS[symptom as Symptom] : "had trouble"} ${AREAS[area]}`;
}

export const fits = (harm: Harm, complaints: readonly Complaint[]): boolean =>
  complaints.some(({ area = harm.area, symptom = harm.symptom }) => area === harm.area && symptom === harm.symptom);

/** Only by what the agent can see for itself, and so by neither the causes nor their number. */
export function difficultyOf({ detail, time, hides_releases, dashboards_only }: Cut): "easy" | "medium" | "hard" {
  const hurdles = [detail !== "specific", detail === "vague", time !== "exact", hides_releases || dashboards_only];
  const count = hurdles.filter(Boolean).length;
  return count < 1 ? "easy" : count < 3 ? "medium" : "hard";
}

/** `witnesses` are the harms behind the complaints, in their order. */
export function ticketOf(
  cut: Pick<Cut, "time" | "window" | "cut_us" | "complaints" | "detail">,
  witnesses: readonly Harm[],
): string {
  const reports = cut.complaints.map((complaint, at) => {
    const who = cut.detail === "specific" ? `Customer ${witnesses[at]?.customer}` : "Customers";
    return `- ${who} ${wordsOf(complaint)}.`;
  });
  const task = {
    specific: "Find every cause that did this to any customer in that time.",
    area: "Nobody noted what went wrong, and it may have shown no error. Find every cause of trouble there in that time.",
    vague: "Nobody noted what or where, and it may have shown no error. Find every cause of trouble in that time.",
  }[cut.detail];
  return `It is now ${minuteOf(cut.cut_us)} UTC. Support reports that ${whenOf(cut)}:

${reports.join("\n")}

${task} Say when each began and ended, even if that was outside that time.`;
}
