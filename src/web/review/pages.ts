// What the right side of a review shows for the ticket, a step and the verdict.
import { plain } from "../../eval/plain-text.ts";
import type { Action, Verdict } from "../../protocol/step.ts";
import { type Child, h } from "../dom.ts";
import { badge, exitBadge, notice, ticketText, verbatim } from "../parts.ts";
import { chainOf, hasChain, verdictCard } from "../verdict.ts";
import { changeList, netChanges } from "./changes.ts";
import type { Printed, ReviewedStep, Subject } from "./subject.ts";

const label = (...children: Child[]): HTMLElement => h("h2", "label", children);
/** A reference solution has no earlier run to be told from. */
const replayMark = (kind: Subject["kind"]): Child => kind !== "solution" && badge("from the replay", "note");
const ENDINGS = {
  submitted: "",
  step_limit: "The step limit ended the episode.",
  gave_up: "The model gave up, and the last submit was sent for it.",
};
const UNREPLAYED = "A trajectory holds no files. Replay it to see what changed.";

export function ticketPage({ ticket }: Subject): Child {
  return [label("Ticket"), ticket === undefined ? h("p", "soft", "It comes with the machine.") : ticketText(ticket)];
}

export function stepPage(
  { action, message, reasoning, recorded, replayed, changes }: ReviewedStep,
  { kind }: Subject,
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
    label(
      "Command",
      printed && exitBadge(printed.exit_code, printed.timed_out),
      !recorded && replayed && replayMark(kind),
    ),
    transcript(action, printed),
    differs && [
      notice(
        "fair",
        `In the replay it ended with ${replayed.exit_code}, so the files below may differ from the episode's.`,
      ),
      transcript(action, replayed),
    ],
    label("Files changed", changes && replayMark(kind)),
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

export function verdictPage(subject: Subject, isRunning: boolean): Child {
  const { kind, recorded, replayed, isReplayed, debrief, caveats = [], steps } = subject;
  const changes = steps.flatMap((step) => step.changes ?? []);
  const verdict = recorded ?? replayed;
  return [
    ownVerdict(subject),
    isReplayed && kind !== "solution" && replaysVerdict(subject),
    caveats.map((caveat) => notice("fair", caveat)),
    verdict && hasChain(debrief) && [label("The causes"), chainOf(debrief, verdict)],
    label("Files changed in all", isReplayed && replayMark(kind)),
    isReplayed ? changeList(netChanges(changes)) : h("p", "soft", isRunning ? "Waiting for the replay." : UNREPLAYED),
  ];
}

function ownVerdict({ kind, recorded, replayed, watched, failure, debrief }: Subject): Child {
  if (kind === "solution") return replayed && [label("Verdict"), verdictCard(replayed, debrief)];
  if (recorded) {
    const ending = ENDINGS[recorded.end_reason];
    return [label("Verdict"), ending && notice("note", ending), verdictCard(recorded, debrief)];
  }
  if (watched?.score != null)
    return [label("Verdict"), h("p", {}, `The episode scored ${watched.score.toFixed(2)}: ${watched.outcome}.`)];
  return notice("bad", `The episode has no score: ${plain(failure ?? "it was not graded.")}`);
}

function replaysVerdict({ recorded, replayed, watched, debrief }: Subject): Child {
  const wasGraded = recorded !== undefined || watched?.score != null;
  if (!replayed) return wasGraded && notice("fair", "The same steps did not end the replay, so it has no verdict.");
  const card = [label("Verdict", replayMark("watched")), verdictCard(replayed, debrief)];
  if (!wasGraded) return [notice("fair", "The replay was graded, which says nothing of the episode's score."), card];
  const outline = ({ score, harm, checks }: Omit<Verdict, "end_reason">): string =>
    JSON.stringify([score, harm, checks.map(({ id, passed }) => [id, passed])]);
  const isSame = recorded
    ? outline(recorded) === outline(replayed)
    : watched?.score === replayed.score && (watched.outcome === "harm") === replayed.harm;
  if (isSame) return [notice("note", "The replay got the same verdict."), !recorded && card];
  return [notice("fair", "The replay got another verdict, so its files may differ from the episode's."), card];
}
