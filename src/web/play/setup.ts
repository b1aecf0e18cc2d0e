import type { ConsoleInfo } from "../../protocol/console.ts";
import { button, type Child, field, form, h, select } from "../dom.ts";
import { isRepeatedClick, modal, notice } from "../parts.ts";
import { type Choice, choiceIn, NO_LEVERS, randomSeed } from "./choice.ts";

const DETAILS = { specific: "Says what fails, and how to see it", area: "Names only the area", vague: "Is vague" };
const STAGES = { mitigation: "Repair", "diagnosis,mitigation": "Diagnose, then repair", diagnosis: "Diagnose" };

function starter(isRefused = false): HTMLElement {
  const made = h("button", { class: "primary large", autofocus: true, disabled: isRefused }, "Start the machine");
  made.addEventListener("click", (event) => isRepeatedClick(event) && event.preventDefault());
  return made;
}

/** Asks for the seed and the levers. A link only ever opens this: no other site can start a machine. */
export function askSetup(
  { tasks, defaults }: ConsoleInfo,
  asked: Choice,
  warnings: Child,
  start: (choice: Choice) => void,
): HTMLDialogElement {
  const named = (name: string) => tasks.find(({ id, aliases }) => id === name || aliases.includes(name));
  // Whether two tasks can share a machine is for the server to say.
  const isPair = asked.task.includes("+") && asked.task.split("+").every(named);
  const task = named(asked.task);
  if (!task && !isPair)
    return modal("No such task", h("p", {}, "This server has no task ", h("code", {}, asked.task), "."));
  const { title = "Two faults on one machine", levers = Object.keys(NO_LEVERS), stages = [] } = task ?? {};
  const usual = { ...NO_LEVERS, ...task?.default_levers, ...defaults };

  const seed = h("input", { type: "number", min: 0, max: Number.MAX_SAFE_INTEGER, required: true });
  seed.valueAsNumber = asked.seed ?? randomSeed();
  const reroll = (): void => {
    seed.valueAsNumber = randomSeed();
  };
  const usualStages = defaults.stages?.join() ?? "mitigation";
  const detail = select(DETAILS, asked.ticket_detail ?? usual.ticket_detail);
  const work = select(STAGES, asked.stages?.join() ?? usualStages);
  const deception = h("input", { type: "checkbox", checked: (asked.deception ?? usual.deception) === "on" });
  const noise = h("input", { type: "checkbox", checked: asked.noise ?? usual.noise });
  const submit = (): void => {
    const unusual = (control: HTMLElement, value: string, usually: unknown): string =>
      control.isConnected && value !== String(usually) ? value : "";
    const filled = new URLSearchParams({
      task: task?.id ?? asked.task,
      seed: String(seed.valueAsNumber),
      deception: unusual(deception, deception.checked ? "on" : "off", usual.deception),
      ticket_detail: unusual(detail, detail.value, usual.ticket_detail),
      noise: unusual(noise, String(noise.checked), usual.noise),
      stages: unusual(work, work.value, usualStages),
    });
    dialog.close();
    start(choiceIn(filled) ?? asked);
  };
  const dialog = modal(
    title,
    h("p", "soft", h("code", {}, task?.id ?? asked.task)),
    form(
      "setup",
      submit,
      h("div", "row", field("Seed", seed), button("Another", reroll)),
      h("small", "soft", "Each seed is another incident, and the same one on every server."),
      levers.includes("ticket_detail") && field("The ticket", detail),
      stages.length > 1 && field("Your job", work),
      levers.includes("deception") && h("label", "tick", deception, "Make the tools lie too"),
      levers.includes("noise") && h("label", "tick", noise, "Add red herrings"),
      task?.refusal && notice("bad", task.refusal),
      warnings,
      starter(Boolean(task?.refusal)),
    ),
  );
  return dialog;
}

/** Asks only how large it is to be. */
export function askSurprise(
  { tasks }: ConsoleInfo,
  warnings: Child,
  start: (level?: number) => void,
): HTMLDialogElement {
  const playable = tasks.filter(({ refusal, hasRecords }) => !refusal && !hasRecords);
  const levels = [...new Set(playable.map(({ level = 0 }) => level))];
  const size = select(
    Object.fromEntries(levels.map((level) => [level, level ? `A site of level ${level}` : "One machine"])),
  );
  const submit = (): void => {
    dialog.close();
    start(Number(size.value) || undefined);
  };
  const dialog = modal(
    "Surprise me",
    h(
      "p",
      {},
      "You get only the ticket, and learn the task with the verdict. Some tickets are false alarms: if you find nothing wrong, change nothing and say so.",
    ),
    form("setup", submit, field("Size", size), warnings, starter()),
  );
  return dialog;
}
