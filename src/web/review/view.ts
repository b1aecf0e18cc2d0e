import type { ConsoleInfo } from "../../protocol/console.ts";
import { button, field, fill, form, h, select } from "../dom.ts";
import { Draft } from "../memory.ts";
import { notice, toast } from "../parts.ts";
import { exactly, titleOf } from "../play/choice.ts";
import { addressOfRecords, recordsLink } from "../records/link.ts";
import { recordsPage } from "../records/page.ts";
import { messageOf } from "../server.ts";
import type { View } from "../view.ts";
import { Stepper } from "./stepper.ts";
import { type Subject, solutionOf } from "./subject.ts";

interface Opened {
  readonly subject: Subject;
  /** The address that closing it goes back to. */
  readonly from?: string;
}

export class ReviewView implements View {
  readonly element = h("div", "review");
  readonly #trouble = h("div");
  readonly #start: HTMLElement;
  readonly #kept = new Draft<Opened>("review");
  #stepper: Stepper | undefined;
  /** The last one shown, which is kept as it was left. */
  #dashboard: { readonly task: string; readonly element: HTMLElement } | undefined;

  constructor(private readonly info: ConsoleInfo) {
    const picker = h("input", { type: "file", accept: ".json,application/json", hidden: true });
    picker.addEventListener("change", () =>
      this.#read(picker.files?.[0]).finally(() => Object.assign(picker, { value: "" })),
    );
    this.element.addEventListener("dragover", (event) => event.preventDefault());
    this.element.addEventListener("drop", (event) => {
      event.preventDefault();
      void this.#read(event.dataTransfer?.files[0]);
    });
    const drop = h(
      "section",
      "card drop",
      h("h2", {}, "A trajectory"),
      h(
        "p",
        "soft",
        "Drop a run's ",
        h("code", {}, "episodes/<id>/trajectory.json"),
        " here. It is read in your browser, and only a replay sends its commands to the server.",
      ),
      button("Choose a file", () => picker.click(), "primary"),
      picker,
    );
    this.#start = h(
      "div",
      "page",
      h("h1", {}, "Review an episode"),
      h(
        "p",
        "lead",
        "Go through it step by step, and replay it on a fresh machine to see what each command did to the files.",
      ),
      this.#trouble,
      h("div", "sources", drop, info.spoilers && this.#solutions(), this.#records()),
    );
    const kept = this.#kept.read();
    if (kept) this.#present(kept);
  }

  show(parameters: URLSearchParams): void {
    const task = parameters.get("records");
    if (task && this.#dashboard?.task !== task) this.#dashboard = { task, element: recordsPage(task) };
    fill(this.element, task ? this.#dashboard?.element : (this.#stepper?.element ?? this.#start));
    this.#stepper?.focus();
  }

  open(given: Subject, from?: string): void {
    const subject = given.kind === "solution" ? given : { ...given, reset: exactly(this.info, given.reset) };
    if (!this.#kept.write({ subject, from })) toast("The browser has no room to keep this through a reload.");
    this.#present({ subject, from });
    if (subject.kind !== "trajectory") void this.#stepper?.replay();
  }

  #present({ subject, from }: Opened): void {
    const close = (): void => {
      this.#close();
      if (from) location.assign(from);
    };
    this.#stepper?.stop();
    this.#stepper = new Stepper(subject, recordsLink(this.info, subject.reset.task), close);
    fill(this.element, this.#stepper.element);
    this.#stepper.focus();
  }

  #close(): void {
    this.#stepper?.stop();
    this.#stepper = undefined;
    this.#kept.write(undefined);
    fill(this.#trouble);
    fill(this.element, this.#start);
  }

  async #read(file: File | undefined): Promise<void> {
    if (!file) return;
    try {
      this.open(await (await import("./trajectory.ts")).readTrajectory(file));
    } catch (error) {
      const text = `${file.name} cannot be opened: ${messageOf(error)}`;
      // A file that was dropped on an open episode must not cost that one.
      if (this.#stepper) toast(text);
      else fill(this.#trouble, notice("bad", text));
    }
  }

  #records(): HTMLElement {
    const ids = this.info.tasks.filter(({ hasRecords }) => hasRecords).map(({ id }) => [id, id]);
    const task = select(Object.fromEntries(ids));
    return form(
      "card",
      () => location.assign(addressOfRecords(task.value)),
      h("h2", {}, "A recorded incident"),
      h("p", "soft", "Its metrics, logs and traces, up to the moment at which its agent starts."),
      ids.length > 0
        ? h("div", "row", field("Task", task), h("button", {}, "Open"))
        : h("p", "soft", "This server has none. ", h("code", {}, "rootgym record"), " makes them."),
    );
  }

  #solutions(): HTMLElement {
    const task = select(
      Object.fromEntries(this.info.tasks.filter(({ refusal }) => !refusal).map(({ id }) => [id, id])),
    );
    const seed = h("input", { type: "number", min: 0, max: Number.MAX_SAFE_INTEGER, value: 7, required: true });
    const run = (): void =>
      this.open(solutionOf(titleOf(this.info, task.value), { task: task.value, seed: seed.valueAsNumber }));
    return form(
      "card",
      run,
      h("h2", {}, "A reference solution"),
      h("p", "soft", "Watch it run on a fresh machine. It gives the task away."),
      h("div", "row", field("Task", task), field("Seed", seed), h("button", {}, "Run")),
    );
  }
}
