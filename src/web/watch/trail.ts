import type { Overview, WatchedStep } from "../../protocol/console.ts";
import { button, type Child, fill, h } from "../dom.ts";
import { badge, count, exitBadge, incidentBadges, verbatim } from "../parts.ts";
import { choiceOf } from "../play/choice.ts";
import type { Subject } from "../review/subject.ts";

type Chosen = NonNullable<Overview["chosen"]>;

/** The commands of one episode, as they happen. */
export class Trail {
  readonly element: HTMLElement;
  readonly #heading = h("header", "heading");
  readonly #steps = h("div", { class: "dark transcript", tabindex: 0, role: "log", "aria-label": "Commands" });
  #shown = "";

  constructor(private readonly openReview: (subject: Subject) => void) {
    this.element = h("section", "card trail", this.#heading, this.#steps);
  }

  update(chosen: Chosen | undefined, isAsked: boolean): void {
    const shown = JSON.stringify([isAsked, chosen && { ...chosen, seconds: 0 }]);
    if (shown === this.#shown) return;
    this.#shown = shown;
    this.#steps.hidden = !chosen;
    const none = isAsked ? "The server no longer remembers that episode." : "Choose an episode to follow its commands.";
    fill(this.#heading, chosen ? this.#outline(chosen) : h("p", "soft", none));
    if (!chosen) return;
    const { scrollHeight, scrollTop, clientHeight } = this.#steps;
    fill(this.#steps, h("p", "aside", unseen(chosen)), chosen.trail.map(step));
    this.#steps.scrollTop = scrollHeight - scrollTop - clientHeight < 40 ? this.#steps.scrollHeight : scrollTop;
  }

  #outline(chosen: Chosen): Child {
    const { task, outcome, purpose } = chosen;
    const badges = h(
      "div",
      "badges",
      badge(outcome ?? "live", outcome ?? "note"),
      purpose === "replay" && badge("replay"),
      task && incidentBadges(chosen),
    );
    const obstacle = obstacleTo(chosen);
    return [
      h("div", {}, h("h2", {}, task || "A surprise"), badges),
      obstacle
        ? h("p", "soft", `It cannot be replayed: ${obstacle}.`)
        : button("Replay with diffs", () => this.openReview(subjectOf(chosen))),
    ];
  }
}

function obstacleTo({ trail, steps, isAtTerminal }: Chosen): string | undefined {
  if (isAtTerminal) return "it was played at a terminal";
  if (trail.length === 0 && steps === 0) return "it has no step";
  if (trail[0]?.step !== 1) return "its first steps are not kept";
  const cut = trail.find(({ isWhole }) => !isWhole);
  return cut && `the command of step ${cut.step} was too long to keep`;
}

function subjectOf(chosen: Chosen): Subject {
  const { task, outcome, score, trail, options } = chosen;
  const steps = trail.map(({ command, result }) => ({
    action: { command },
    recorded: result && { stdout: result.output, stderr: "", exit_code: result.exitCode, timed_out: result.timedOut },
  }));
  return {
    ...{ kind: "watched", title: task, player: "seen in Watch", steps, watched: { outcome, score } },
    reset: { ...options, ...choiceOf(chosen) },
    failure: outcome ? undefined : "it was still under way.",
  };
}

function unseen({ trail, steps, isAtTerminal, outcome }: Chosen): string {
  if (isAtTerminal) return "What is typed at a terminal is not recorded.";
  const missed = (trail[0]?.step ?? steps + 1) - 1;
  if (missed > 0)
    return `Not kept: ${count(missed, "earlier step")}. An episode is recorded once somebody watches, and only its last steps are kept.`;
  return trail.length > 0 ? "" : outcome ? "It took no step." : "Waiting for the first command.";
}

function step({ command, result }: WatchedStep): Child {
  if (!result) return [verbatim(command, "command"), h("p", "aside", "running…")];
  return [
    verbatim(command, "command"),
    result.output && verbatim(result.output),
    exitBadge(result.exitCode, result.timedOut),
  ];
}
