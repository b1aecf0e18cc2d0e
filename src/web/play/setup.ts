import type { ConsoleInfo } from "../../protocol/console.ts";
import { button, field, form, h, select } from "../dom.ts";
import { modal, notice } from "../parts.ts";
import { type Choice, choiceIn, randomSeed } from "./choice.ts";

const DETAILS = { specific: "Says what fails, and how to see it", area: "Names only the area", vague: "Is vague" };
const STAGES = { mitigation: "Repair", "diagnosis,mitigation": "Diagnose, then repair", diagnosis: "Diagnose" };

/** Asks for the seed and the levers. A link only ever opens this: no other site can start a machine. */
export function askSetup(
  { tasks }: ConsoleInfo,
  asked: Choice,
  isReplacing: boolean,
  start: (choice: Choice) => void,
): HTMLDialogElement {
  const named = (name: string) => tasks.find(({ id, aliases }) => id === name || aliases.includes(name));
  // Whether two tasks can share a machine is for the server to say.
  const isPair = asked.task.includes("+") && asked.task.split("+").every(named);
  const task = named(asked.task);
  if (!task && !isPair)
    return modal("No such task", h("p", {}, "This server has no task ", h("code", {}, asked.task), "."));
  const {
    title = "Two faults on one machine",
    levers = ["deception", "ticket_detail", "noise"],
    stages = [],
    default_levers: usual = {},
  } = task ?? {};

  const seed = h("input", { type: "number", min: 0, max: Number.MAX_SAFE_INTEGER, required: true });
  seed.valueAsNumber = asked.seed ?? randomSeed();
  const reroll = (): void => {
    seed.valueAsNumber = randomSeed();
  };
  const detail = select(DETAILS, asked.ticket_detail);
  const work = select(STAGES, asked.stages?.join());
  const deception = h("input", { type: "checkbox", checked: (asked.deception ?? usual.deception) === "on" });
  const noise = h("input", { type: "checkbox", checked: asked.noise });
  const submit = (): void => {
    const filled = new URLSearchParams({
      task: task?.id ?? asked.task,
      seed: String(seed.valueAsNumber),
      deception: deception.isConnected && deception.checked ? "on" : usual.deception ? "off" : "",
      ticket_detail: detail.isConnected && detail.value !== "specific" ? detail.value : "",
      noise: noise.isConnected && noise.checked ? "true" : "",
      stages: work.isConnected ? work.value : "",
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
      isReplacing && notice("fair", "This discards the machine that you are working on."),
      h("button", { class: "primary large", autofocus: true, disabled: Boolean(task?.refusal) }, "Start the machine"),
    ),
  );
  return dialog;
}
