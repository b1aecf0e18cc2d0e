import { plainLine } from "../../eval/plain-text.ts";
import { button, type Child, fill, h } from "../dom.ts";
import { badge, count, exitBadge, incidentBadges, notice } from "../parts.ts";
import { messageOf } from "../server.ts";
import { isChatter } from "./changes.ts";
import { stepPage, ticketPage, verdictPage } from "./pages.ts";
import { replay } from "./replay.ts";
import type { ReviewedStep, Subject } from "./subject.ts";

const TICKET = -1;
const MOVES: Partial<Record<string, number>> = { ArrowUp: -1, ArrowLeft: -1, k: -1, ArrowDown: 1, ArrowRight: 1, j: 1 };

/** One episode: its steps on the left, and the chosen one on the right. */
export class Stepper {
  readonly element: HTMLElement;
  readonly #list = h("div", { class: "card outline", role: "listbox", "aria-label": "Steps", tabindex: 0 });
  readonly #page = h("article", "card detail");
  readonly #progress = h("span", { class: "soft", role: "status" });
  readonly #trouble = h("div");
  readonly #toggle = button("", () => (this.#running ? this.stop() : this.replay()), "primary");
  #at = TICKET;
  /** Until the person chooses a step, the replay does. */
  #isFollowing = false;
  #running: AbortController | undefined;

  constructor(
    private readonly subject: Subject,
    link: Child,
    close: () => void,
  ) {
    const { title, player, reset } = subject;
    const badges = h(
      "div",
      "badges",
      badge(plainLine(player), "note"),
      incidentBadges({ seed: reset.seed ?? 0, options: { ...reset, stages: reset.stages?.slice() } }),
    );
    const controls = h("div", "row", this.#progress, link, this.#toggle, button("Close", close));
    const heading = h("header", "heading", h("div", {}, h("h1", {}, plainLine(title)), badges), controls);
    this.element = h("div", "page", heading, this.#trouble, h("div", "stepper", this.#list, this.#page));
    this.#list.addEventListener("keydown", (event) => {
      const target =
        { Home: TICKET, End: subject.steps.length }[event.key] ?? this.#at + (MOVES[event.key] ?? Number.NaN);
      if (Number.isNaN(target) || event.ctrlKey || event.altKey || event.metaKey) return;
      event.preventDefault();
      this.#choose(Math.max(TICKET, Math.min(target, subject.steps.length)));
    });
    this.#render();
  }

  focus(): void {
    this.#list.focus({ preventScroll: true });
  }

  stop(): void {
    this.#running?.abort();
  }

  #choose(at: number): void {
    [this.#at, this.#isFollowing] = [at, false];
    this.#mark();
    this.#showPage();
  }

  async replay(): Promise<void> {
    const { subject } = this;
    const running = new AbortController();
    [this.#running, this.#isFollowing, subject.replayed, subject.isReplayed] = [running, true, undefined, false];
    subject.steps = subject.steps.map((step) => ({ ...step, replayed: undefined, changes: undefined }));
    this.#progress.textContent = "Booting a machine…";
    fill(this.#trouble);
    this.#render();
    try {
      await replay(subject, running.signal, (at) => this.#progressed(at));
      if (this.#isFollowing) this.#at = subject.steps.length;
    } catch (error) {
      if (!running.signal.aborted) fill(this.#trouble, notice("bad", `The replay stopped. ${messageOf(error)}`));
    }
    this.#running = undefined;
    this.#progress.textContent = "";
    this.#render();
  }

  #progressed(at: number): void {
    const { steps } = this.subject;
    this.#progress.textContent = `Step ${at + 1} of ${steps.length}`;
    if (this.#isFollowing) this.#at = at;
    if (this.#list.childElementCount !== steps.length + 2) this.#render();
    else {
      this.#list.children[at + 1]?.replaceWith(this.#option(at));
      this.#mark();
      if (this.#at === at) this.#showPage();
    }
  }

  #render(): void {
    const { steps, isReplayed, kind } = this.subject;
    const first = kind === "solution" ? "Run it" : "Replay to see the files";
    this.#toggle.textContent = this.#running ? "Stop" : isReplayed ? "Replay again" : first;
    fill(
      this.#list,
      Array.from({ length: steps.length + 2 }, (_, at) => this.#option(at - 1)),
    );
    this.#mark();
    this.#showPage();
  }

  #option(at: number): HTMLElement {
    const step = this.subject.steps[at];
    const score = at !== TICKET && scoreBadge(this.subject);
    const content = step ? outline(step, at, this.subject) : [h("b", {}, at === TICKET ? "Ticket" : "Verdict"), score];
    const option = h("div", { role: "option", id: `step-${at + 1}`, "aria-selected": "false" }, content);
    option.addEventListener("click", () => this.#choose(at));
    return option;
  }

  #mark(): void {
    this.#list.querySelector('[aria-selected="true"]')?.setAttribute("aria-selected", "false");
    const option = this.#list.children[this.#at + 1];
    if (!(option instanceof HTMLElement)) return;
    option.ariaSelected = "true";
    this.#list.setAttribute("aria-activedescendant", option.id);
    // Unlike scrollIntoView, this leaves the page, and any page that frames it, where they are.
    const least = option.offsetTop + option.offsetHeight - this.#list.clientHeight;
    this.#list.scrollTop = Math.min(Math.max(this.#list.scrollTop, least), option.offsetTop);
  }

  #showPage(): void {
    const [step, isRunning] = [this.subject.steps[this.#at], this.#running !== undefined];
    if (step) fill(this.#page, stepPage(step, this.subject, isRunning));
    else fill(this.#page, this.#at === TICKET ? ticketPage(this.subject) : verdictPage(this.subject, isRunning));
  }
}

/** That of the episode itself, and never its replay's. */
function scoreBadge({ kind, recorded, replayed, watched }: Subject): Child {
  const verdict = kind === "solution" ? replayed : recorded;
  if (verdict) return badge(verdict.score.toFixed(2), verdict.harm ? "bad" : verdict.solved ? "good" : "fair");
  if (watched?.score != null) return badge(watched.score.toFixed(2), watched.outcome);
  return kind !== "solution" && badge("no score");
}

function outline({ action, recorded, replayed, changes }: ReviewedStep, at: number, { kind }: Subject): Child {
  const printed = kind === "solution" ? replayed : recorded;
  const files = changes?.files.filter((change) => !isChatter(change)).length ?? 0;
  return [
    h("span", "number", at + 1),
    h("code", printed ? "" : "soft", plainLine(action?.command.slice(0, 200) ?? "(no command)")),
    printed && exitBadge(printed.exit_code, printed.timed_out),
    files > 0 && badge(count(files, "file"), "note"),
  ];
}
