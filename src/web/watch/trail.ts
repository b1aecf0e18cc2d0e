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
    const { task, outcome, trail, options } = chosen;
    const isWhole = trail[0]?.step === 1 && trail.length >= chosen.steps && trail.every((each) => each.isWhole);
    const review = (): void => {
      const steps = trail.map(({ command }) => ({ action: { command } }));
      this.openReview({
        kind: "watched",
        title: task,
        player: "replay",
        reset: { ...options, ...choiceOf(chosen) },
        steps,
      });
    };
    const badges = h("div", "badges", badge(outcome ?? "live", outcome ?? "note"), incidentBadges(chosen));
    return [h("div", {}, h("h2", {}, task), badges), isWhole && button("Replay with diffs", review)];
  }
}

function unseen({ trail, steps, isAtTerminal, outcome }: Chosen): string {
  if (isAtTerminal) return "What is typed at a terminal is not recorded.";
  const missed = (trail[0]?.step ?? steps + 1) - 1;
  if (missed > 0)
    return `Not kept: ${count(missed, "earlier step")}. Commands are recorded only while somebody watches.`;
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
