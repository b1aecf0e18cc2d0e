import type { ConsoleInfo, ListedTask } from "../../protocol/console.ts";
import { button, fill, h, select } from "../dom.ts";
import { badge, count } from "../parts.ts";
import { addressOfChoice } from "./choice.ts";

const TONES = { easy: "good", medium: "fair", hard: "bad" };

const SUITES = new Map(
  Object.entries({
    "": "Sites first, and then single machines. A false alarm is not listed, since only a surprise can hide one.",
    site: "A company's shop on several hosts, drawn anew for each seed, in five levels.",
    "site-held-out": "Sites with software, faults and lies that the training split never has.",
    full: "The classic tasks: one machine with one kind of fault, and quick to play.",
    gauntlet: "Six classic tasks, which an evaluation plays unless told otherwise.",
    lite: "A short selection of the classic tasks.",
    deception: "Classic tasks in which a lying tool is the fault, or hides it.",
    twins: "Classic tasks that can be played with honest tools or with lying ones.",
    postmortems: "Classic tasks that retell public postmortems.",
    concurrent: "Pairs: two classic faults on one machine.",
    recorded: "A shop's traces, logs, metrics and commits, to diagnose after the event.",
  }),
);

function aboutSuite(name: string): string {
  const split = /^recorded-(\w+)$/.exec(name)?.[1];
  return (
    SUITES.get(name) ?? (split ? `The recorded incidents of the ${split} split.` : "A suite of this server's own.")
  );
}

const kindOf = ({ id, level, hasRecords }: ListedTask): string =>
  hasRecords ? "recorded" : level ? "site" : id.includes("+") ? "pair" : "";

function wordsOf(task: ListedTask): string {
  const { id, title, aliases, difficulty, suites, software } = task;
  return [id, title, aliases, difficulty, suites, software, kindOf(task)].join(" ").toLowerCase();
}

/** Every task that can be chosen with open eyes. */
export function catalogue(info: ConsoleInfo): HTMLElement[] {
  const rank = ({ suites }: ListedTask): number => (suites.includes("site") ? 0 : 1);
  const tasks = info.tasks.filter(({ isFalseAlarm }) => !isFalseAlarm).sort((one, other) => rank(one) - rank(other));
  const suites = [...new Set(tasks.flatMap((task) => task.suites))];
  const members = (name: string): number => tasks.filter((task) => task.suites.includes(name)).length;
  const options = suites.map((name) => [name, `${name} (${members(name)})`]);
  const search = h("input", { type: "search", placeholder: "Search complaints and software", "aria-label": "Search" });
  const suite = select({ "": `Every suite (${tasks.length})`, ...Object.fromEntries(options) });
  const difficulty = select({ "": "Any difficulty", easy: "easy", medium: "medium", hard: "hard" });
  [suite.ariaLabel, difficulty.ariaLabel] = ["Suite", "Difficulty"];
  const [grid, tally, about] = [h("ul", "tasks"), h("output", "soft"), h("p", "soft")];

  const filter = (): void => {
    const words = search.value.toLowerCase().split(/\s+/);
    const named = tasks.find(({ id }) => id === search.value.trim());
    const matching = (named ? [named] : tasks)
      .filter((task) => [task.difficulty, ""].includes(difficulty.value))
      .filter((task) => words.every((word) => wordsOf(task).includes(word)));
    const shown = matching.filter((task) => [...task.suites, ""].includes(suite.value));
    const widen = (): void => {
      suite.value = "";
      filter();
      search.focus();
    };
    const elsewhere = matching.length > 0 && button(`Show ${count(matching.length, "task")} in other suites`, widen);
    tally.textContent = count(shown.length, "task");
    about.textContent = aboutSuite(suite.value);
    fill(grid, shown.length > 0 ? shown.map(card) : h("li", "empty", h("p", {}, "No task matches."), elsewhere));
  };
  const filters = h("search", "filters", search, suite, difficulty, tally);
  filters.addEventListener("input", filter);
  filter();
  return [filters, about, grid];
}

function card(task: ListedTask): HTMLElement {
  const { id, title, difficulty, suites, refusal } = task;
  const tags = [
    badge(difficulty, TONES[difficulty]),
    kindOf(task) && badge(kindOf(task), "note"),
    suites.includes("deception") && badge("tools lie"),
    refusal && badge("not on this server"),
  ];
  const link = { class: "card task", href: addressOfChoice({ task: id }) };
  return h("li", {}, h("a", link, h("b", {}, title), h("code", {}, id), h("span", "badges", tags)));
}
