// What the right side of a review shows for the ticket, a step and the verdict.
import { plain } from "../../eval/plain-text.ts";
import type { Action } from "../../protocol/step.ts";
import { type Child, h } from "../dom.ts";
import { exitBadge, notice, ticketText, verbatim, verdictCard } from "../parts.ts";
import { changeList, netChanges } from "./changes.ts";
import type { Printed, ReviewedStep, Subject } from "./subject.ts";

const label = (...children: Child[]): HTMLElement => h("h2", "label", children);
const UNREPLAYED = "A trajectory holds no files. Replay it to see what changed.";

export function ticketPage({ ticket }: Subject): Child {
  return [label("Ticket"), ticket === undefined ? h("p", "soft", "It comes with the machine.") : ticketText(ticket)];
}

export function stepPage(
  { action, message, reasoning, recorded, replayed, changes }: ReviewedStep,
  isRunning: boolean,
): Child {
  const printed = recorded ?? replayed;
  const differs = recorded && replayed && recorded.exit_code !== replayed.exit_code;
  const said = [
    reasoning ? h("details", "", h("summary", "label", "Its reasoning"), h("p", "said", plain(reasoning))) : undefined,
    message ? [label("The agent said"), h("p", "said", plain(message))] : undefined,
  ];
  if (!action) return [said, h("p", "soft", "This reply held no command, so nothing ran.")];
  return [
    said,
    label("Command", printed && exitBadge(printed.exit_code, printed.timed_out)),
    transcript(action, printed),
    differs && [
      notice(
        "fair",
        `In the replay it ended with ${replayed.exit_code}, so the files below may differ from the episode's.`,
      ),
      transcript(action, replayed),
    ],
    label("Files changed"),
    changes ? changeList(changes) : h("p", "soft", isRunning ? "Waiting for the replay." : UNREPLAYED),
  ];
}

function transcript({ command, answer }: Action, printed?: Printed): HTMLElement {
  const typed = answer === undefined ? command : `${command} ${JSON.stringify(answer, null, 2)}`;
  return h(
    "div",
    { class: "dark transcript", tabindex: 0 },
    verbatim(typed, "command"),
    printed?.stdout ? verbatim(printed.stdout) : undefined,
    printed?.stderr ? verbatim(printed.stderr, "stderr") : undefined,
  );
}

export function verdictPage({ recorded, replayed, failure, caveats = [], steps }: Subject, isRunning: boolean): Child {
  const verdict = recorded ?? replayed;
  const changes = steps.flatMap((step) => step.changes ?? []);
  const outline = ({ score, harm, checks }: NonNullable<typeof verdict>): string =>
    JSON.stringify([score, harm, checks.map(({ id, passed }) => [id, passed])]);
  const comparison =
    recorded &&
    replayed &&
    (outline(recorded) === outline(replayed)
      ? notice("note", "The replay got the same verdict.")
      : [
          notice("fair", "The replay got another verdict, so its files may differ from the episode's:"),
          verdictCard(replayed),
        ]);
  return [
    failure && notice("bad", `The episode has no score: ${plain(failure)}`),
    verdict && [label(recorded ? "Verdict" : "Verdict of this run"), verdictCard(verdict)],
    comparison,
    caveats.map((caveat) => notice("fair", caveat)),
    label("Files changed in all"),
    replayed ? changeList(netChanges(changes)) : h("p", "soft", isRunning ? "Waiting for the replay." : UNREPLAYED),
  ];
}
