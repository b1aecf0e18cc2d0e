import type { ConsoleInfo, Incident, Standing } from "../../protocol/console.ts";
import { button, type Child, h } from "../dom.ts";
import { copy, incidentBadges, modal, ticketText, verbatim, verdictCard } from "../parts.ts";
import { recordsLink } from "../records/link.ts";
import { SHAREABLE_BASE } from "../server.ts";
import { addressOfChoice, type Choice, choiceOf, randomSeed } from "./choice.ts";

export interface Moves {
  start(choice: Choice): void;
  submit(noFault: boolean): void;
  leave(): void;
  showSolution(incident: Incident): void;
}

type Under = Extract<Standing, { incident: Incident }>;

export function titleOf({ tasks }: ConsoleInfo, task: string): string {
  return tasks.find(({ id }) => id === task)?.title ?? task;
}

/** What stands beside the terminal: the ticket, the verdict once there is one, and what can be done next. */
export function brief(info: ConsoleInfo, standing: Under, isConnected: boolean, moves: Moves): Child {
  const { incident, briefing } = standing;
  const link = `${SHAREABLE_BASE}web${addressOfChoice(choiceOf(incident))}`;
  const isOver = standing.phase === "graded" || standing.phase === "lost";
  const needsAnswer = incident.options.stages?.includes("diagnosis") === true;
  const leave = (): unknown => (isOver ? moves.leave() : confirmLeaving(moves));
  return [
    h(
      "div",
      "tools",
      button("← Tasks", leave, "quiet"),
      button("Copy link", () => copy(link), "quiet"),
    ),
    h(
      "div",
      { class: "reading", tabindex: 0, role: "region", "aria-label": "Ticket" },
      h("h1", {}, titleOf(info, incident.task)),
      h("div", "badges", incidentBadges(incident)),
      standing.phase === "graded" && [verdictCard(standing.verdict), h("h2", "label", "Ticket")],
      ticketText(briefing.ticket),
      recordsLink(info, incident.task),
      h(
        "details",
        { open: needsAnswer && !isOver },
        h("summary", {}, needsAnswer ? "The rules, and how to write the answer" : "The rules that an agent is given"),
        h("p", "soft", "What they say of steps and their limits does not hold at a terminal."),
        verbatim(briefing.system_prompt),
      ),
    ),
    h(
      "div",
      "actions",
      isOver ? nextMoves(info, incident, moves) : submits(standing.phase === "playing" && isConnected, moves),
    ),
  ];
}

function submits(isPossible: boolean, moves: Moves): Child {
  const buttons = [
    button("Submit", () => moves.submit(false), "primary"),
    button("Nothing was wrong", () => moves.submit(true)),
  ];
  for (const each of buttons) each.disabled = !isPossible;
  return buttons;
}

function nextMoves({ spoilers }: ConsoleInfo, incident: Incident, moves: Moves): Child {
  const choice = choiceOf(incident);
  return [
    spoilers && button("Watch the reference solution", () => moves.showSolution(incident), "primary wide"),
    button("Try again", () => moves.start(choice), spoilers ? "" : "primary"),
    button("Another seed", () => moves.start({ ...choice, seed: randomSeed() })),
  ];
}

function confirmLeaving(moves: Moves): void {
  const leave = (): void => {
    dialog.close();
    moves.leave();
  };
  const dialog = modal(
    "Leave this machine?",
    h("p", {}, "It is destroyed without a grade."),
    h(
      "div",
      "actions",
      button("Stay", () => dialog.close()),
      button("Leave", leave, "primary"),
    ),
  );
}
