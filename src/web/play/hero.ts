import type { ConsoleInfo } from "../../protocol/console.ts";
import { button, h } from "../dom.ts";
import type { Choice } from "./choice.ts";

export interface Starts {
  start(choice: Choice): void;
  offerSurprise(): void;
}

/** For a first visit, the first of these that the server can play. */
const OPENERS = [
  { task: "site-2", seed: 2, about: "The first is a shop on three hosts, with one fault." },
  { task: "site-1", seed: 1, about: "The first is a small shop with one fault." },
  { task: "lie-path-shadow", seed: 1, about: "The first is one machine, whose tools may lie." },
];

export function hero({ tasks }: ConsoleInfo, starts: Starts): HTMLElement {
  const playable = tasks.filter(({ refusal, isFalseAlarm }) => !refusal && !isFalseAlarm);
  const opener =
    OPENERS.find(({ task }) => playable.some(({ id }) => id === task)) ??
    playable.map(({ id, title }) => ({ task: id, seed: 1, about: `The first: ${title}.` }))[0];
  const step = (title: string, text: string): HTMLElement => h("li", {}, h("b", {}, title), text);
  return h(
    "section",
    "hero",
    h(
      "div",
      {},
      h("h1", {}, "The machine is broken, and it may be lying about it."),
      h("p", "lead", "Get a root shell on real Debian machines, and take the test that agents train on."),
      h(
        "div",
        "row",
        opener &&
          button(
            "Take your first incident",
            () => starts.start({ task: opener.task, seed: opener.seed }),
            "primary large",
          ),
        button("Surprise me", () => starts.offerSurprise(), "large"),
      ),
      h("p", "soft", opener?.about, " A surprise hides its task, and may be a false alarm."),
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
