import type { ConsoleInfo, Game, Incident, Standing } from "../../protocol/console.ts";
import { button, type Child, fill, h } from "../dom.ts";
import { badge, confirm, copy, incidentBadges, notice, ticketText, verbatim } from "../parts.ts";
import { hasRecords } from "../records/link.ts";
import { SHAREABLE_BASE } from "../server.ts";
import { verdictCard } from "../verdict.ts";
import { AnswerForm } from "./answer-form.ts";
import { addressOfChoice, type Choice, choiceOf, exactly, randomSeed, titleOf } from "./choice.ts";

export interface Moves {
  /** Opens the form that starts it. */
  offer(choice: Choice): void;
  offerSurprise(): void;
  submit(noFault: boolean, answer?: string): void;
  leave(): void;
  showSolution(incident: Incident): void;
}

type Under = Extract<Standing, Game>;

const ABSTENTION = '{"not_enough_evidence": true}';

const isDiagnosing = ({ phase, stages, isLocked }: Under): boolean =>
  stages.includes("diagnosis") && !isLocked && (phase === "playing" || phase === "grading");

const isFalseAlarm = ({ tasks }: ConsoleInfo, incident?: Incident): boolean =>
  tasks.some((task) => task.id === incident?.task && task.isFalseAlarm);

/** What stands beside the terminal: the ticket, the answer, the verdict once there is one, and what can be done next. */
export class Brief {
  readonly element: HTMLElement;
  readonly #tools = h("div", "tools");
  readonly #reading = h("div", { class: "reading", tabindex: 0, role: "region", "aria-label": "Ticket" });
  readonly #refusal = h("div", "refusal");
  readonly #actions = h("div", "actions");
  readonly #fold = button("", () => this.#setFolded(!this.element.classList.contains("folded")), "quiet fold");
  #form: AnswerForm | undefined;
  /** What the reading holds. It is left alone while that stays the same, since somebody may be writing in it. */
  #shown = "";

  constructor(
    private readonly info: ConsoleInfo,
    private readonly moves: Moves,
  ) {
    this.element = h("aside", "brief", this.#tools, this.#reading, this.#refusal, this.#actions);
    this.#reading.addEventListener("click", ({ target }) => {
      if (target instanceof Element && target.closest(".answer")) this.isWriting = true;
    });
  }

  /** On a phone, the form then has the whole screen. */
  set isWriting(isWriting: boolean) {
    this.element.classList.toggle("writing", isWriting);
  }

  /** Before there is a machine. */
  wait(title?: string): void {
    [this.#shown, this.#form] = ["", undefined];
    this.#setFolded(false);
    fill(
      this.#tools,
      button("← Tasks", () => this.moves.leave(), "quiet"),
    );
    fill(
      this.#reading,
      title && h("h1", {}, title),
      [1, 2, 3, 4].map(() => h("div", "skeleton")),
    );
    fill(this.#refusal);
    fill(this.#actions);
  }

  update(standing: Under, isConnected: boolean): void {
    const { incident, phase } = standing;
    const isOver = phase === "graded" || phase === "lost";
    const link = incident && `${SHAREABLE_BASE}web${addressOfChoice(choiceOf(incident))}`;
    const leave = button("← Tasks", () => this.#leave(standing), "quiet");
    fill(this.#tools, leave, this.#fold, link && button("Copy link", () => copy(link), "quiet"));
    const shown = JSON.stringify({ ...standing, phase: isOver && phase });
    if (shown !== this.#shown) this.#read(standing);
    this.#shown = shown;
    fill(this.#actions, isOver ? this.#nextMoves(incident) : this.#submits(standing));
    for (const each of this.#actions.querySelectorAll("button"))
      each.disabled = !isOver && !(phase === "playing" && isConnected);
  }

  refuse(message: string): void {
    this.#setFolded(false);
    fill(this.#refusal, notice("bad", verbatim(message.trim())));
  }

  focusVerdict(): void {
    this.#reading.querySelector<HTMLElement>(".verdict")?.focus();
  }

  #setFolded(isFolded: boolean): void {
    if (isFolded) this.isWriting = false;
    this.element.classList.toggle("folded", isFolded);
    this.#fold.textContent = isFolded ? "Show the ticket" : "Hide the ticket";
  }

  #read(standing: Under): void {
    const { incident, briefing, map, phase } = standing;
    const isRecorded = incident !== undefined && hasRecords(this.info, incident.task);
    if (phase === "graded" || standing.isLocked) this.#form?.forget();
    const hosts = map?.hosts.map(({ name }) => name) ?? [];
    this.#form = isDiagnosing(standing) ? new AnswerForm({ ticket: briefing.ticket, isRecorded, hosts }) : undefined;
    this.#setFolded(false);
    fill(this.#refusal);
    fill(
      this.#reading,
      h("h1", {}, titleOf(this.info, incident?.task)),
      h(
        "div",
        "badges",
        incident ? [badge(incident.task), incidentBadges(incident)] : badge("may be a false alarm", "note"),
      ),
      phase === "graded" && isFalseAlarm(this.info, incident) && notice("note", "This ticket was a false alarm."),
      standing.phase === "graded" && [verdictCard(standing.verdict, standing.debrief), h("h2", "label", "Ticket")],
      phase === "playing" && standing.isLocked && notice("note", "Your diagnosis is locked. Now repair the machine."),
      ticketText(briefing.ticket),
      h("details", {}, h("summary", {}, "The rules"), verbatim(briefing.rules)),
      this.#form?.element,
    );
    [this.#reading.scrollTop, this.isWriting] = [0, false];
  }

  #submits(standing: Under): Child {
    const form = this.#form;
    const goesOn = form !== undefined && standing.stages.includes("mitigation");
    const effect = goesOn ? "It is locked, and you go on to the repair." : "This ends the episode, and it is graded.";
    const ask = (question: string, noFault: boolean, answer?: string): void =>
      confirm(question, effect, "Hand it in", () => {
        fill(this.#refusal);
        this.moves.submit(noFault, answer);
      });
    const noFault = button("Nothing was wrong", () => ask("Say that nothing was wrong to begin with?", true));
    if (!form) return [button("Submit", () => ask("Hand the machine in?", false), "primary"), noFault];
    const handIn = (): void => {
      this.#setFolded(false);
      if (form.gap) form.gap.reportValidity();
      else ask("Hand this diagnosis in?", false, form.answer);
    };
    return [
      button("Submit the diagnosis", handIn, "primary wide"),
      !(standing.incident && hasRecords(this.info, standing.incident.task)) && noFault,
      button("I cannot tell", () => ask("Say that you cannot tell, which earns nothing?", false, ABSTENTION)),
    ];
  }

  #nextMoves(incident?: Incident): Child {
    const { info, moves } = this;
    if (!incident) return button("Surprise me", () => moves.offerSurprise(), "primary");
    const choice = exactly(info, choiceOf(incident));
    return [
      info.spoilers && button("Watch the reference solution", () => moves.showSolution(incident), "primary wide"),
      button("Try again", () => moves.offer(choice), info.spoilers ? "" : "primary"),
      // Another seed of a false alarm would be no test.
      isFalseAlarm(info, incident)
        ? button("Surprise me", () => moves.offerSurprise())
        : button("Another seed", () => moves.offer({ ...choice, seed: randomSeed() })),
    ];
  }

  #leave({ phase }: Under): void {
    const leave = (): void => this.moves.leave();
    if (phase === "lost") leave();
    else if (phase === "graded") confirm("Leave this verdict?", "It is not kept.", "Leave", leave);
    else confirm("Leave this machine?", "It is destroyed without a grade.", "Leave", leave);
  }
}
