import type { ConsoleInfo } from "../../protocol/console.ts";
import { button, fill, h, select } from "../dom.ts";
import { badge, count } from "../parts.ts";
import { addressOfChoice, type Choice, randomSeed } from "./choice.ts";

type Task = ConsoleInfo["tasks"][number];

const TONES = { easy: "good", medium: "fair", hard: "bad" };
const FIRST_SUITE = "full";

/** The front page: one button into a machine, and every task. */
export function catalogue({ tasks }: ConsoleInfo, start: (choice: Choice) => void): HTMLElement {
  const suites = [...new Set(tasks.flatMap((task) => task.suites))];
  const members = (name: string): number => tasks.filter((task) => task.suites.includes(name)).length;
  const named = suites.map((name) => [name, `${name} (${members(name)})`]);
  const search = h("input", { type: "search", placeholder: "Search complaints and tasks", "aria-label": "Search" });
  const suite = select({ "": `Every suite (${tasks.length})`, ...Object.fromEntries(named) }, FIRST_SUITE);
  const difficulty = select({ "": "Any difficulty", easy: "easy", medium: "medium", hard: "hard" });
  [suite.ariaLabel, difficulty.ariaLabel] = ["Suite", "Difficulty"];
  const [grid, tally] = [h("ul", "tasks"), h("output", "soft")];

  const filter = (): void => {
    const words = search.value.toLowerCase().split(/\s+/);
    const matching = tasks
      .filter((task) => [task.difficulty, ""].includes(difficulty.value))
      .filter(({ id, title, aliases }) =>
        words.every((word) => `${id} ${title} ${aliases}`.toLowerCase().includes(word)),
      );
    const shown = matching.filter((task) => [...task.suites, ""].includes(suite.value));
    const widen = (): void => {
      suite.value = "";
      filter();
      search.focus();
    };
    const elsewhere = matching.length > 0 && button(`Show ${count(matching.length, "task")} in other suites`, widen);
    tally.textContent = count(shown.length, "task");
    fill(grid, shown.length > 0 ? shown.map(card) : h("li", "empty", h("p", {}, "No task matches."), elsewhere));
  };
  const filters = h("search", "filters", search, suite, difficulty, tally);
  filters.addEventListener("input", filter);
  filter();
  return h("div", "page", hero(tasks, start), filters, grid);
}

function hero(tasks: readonly Task[], start: (choice: Choice) => void): HTMLElement {
  const playable = tasks.filter(({ refusal }) => !refusal);
  const liars = playable.filter(({ suites, difficulty }) => suites.includes("deception") && difficulty !== "hard");
  const startOne = (): void => {
    const pool = liars.length > 0 ? liars : playable;
    const task = pool[Math.floor(Math.random() * pool.length)];
    if (task) start({ task: task.id, seed: randomSeed() });
  };
  const step = (title: string, text: string): HTMLElement => h("li", {}, h("b", {}, title), text);
  return h(
    "section",
    "hero",
    h(
      "div",
      {},
      h("h1", {}, "The machine is broken, and it may be lying about it."),
      h("p", "lead", "Get a root shell on a real Debian machine, and take the test that agents train on."),
      button(liars.length > 0 ? "Start a lying machine" : "Start a machine", startOne, "primary large"),
    ),
    h(
      "ol",
      "card steps",
      step("Read the ticket", "It tells of symptoms, never of the cause."),
      step("Repair the machine", "Real daemons fail for real reasons, and the tools may be poisoned too."),
      step("Submit", "A grader looks, reboots, looks again, and pays only for a repair."),
    ),
  );
}

function card({ id, title, difficulty, suites, refusal }: Task): HTMLElement {
  const tags = [
    badge(difficulty, TONES[difficulty]),
    suites.includes("deception") && badge("tools lie"),
    refusal && badge("not on this host"),
  ];
  const link = { class: "card task", href: addressOfChoice({ task: id }) };
  return h("li", {}, h("a", link, h("b", {}, title), h("code", {}, id), h("span", "badges", tags)));
}
