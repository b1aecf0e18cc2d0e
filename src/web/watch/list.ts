import { plainLine } from "../../eval/plain-text.ts";
import type { WatchedEpisode } from "../../protocol/console.ts";
import { h, setText } from "../dom.ts";
import { count, duration } from "../parts.ts";
import { addressOf } from "../view.ts";

/** A list of episodes that changes in place, so that an update takes neither the focus nor a click away. */
export class EpisodeList {
  readonly element: HTMLElement;
  readonly #list = h("ul", "episodes");
  readonly #heading = h("h2", "label");
  readonly #none: HTMLElement;
  /** By address, which names the server's run too. */
  readonly #rows = new Map<string, Row>();

  constructor(none: string) {
    this.#none = h("p", "soft", none);
    this.element = h("section", "card", this.#heading, this.#none, this.#list);
  }

  update(heading: string, run: string, episodes: readonly WatchedEpisode[], chosen: number | undefined): void {
    setText(this.#heading, heading);
    this.#none.hidden = episodes.length > 0;
    const hrefOf = ({ serial }: WatchedEpisode): string => addressOf("watch", { episode: String(serial), run });
    const hrefs = new Set(episodes.map(hrefOf));
    for (const [href, row] of this.#rows) if (!hrefs.has(href) && this.#rows.delete(href)) row.element.remove();
    for (const [at, episode] of episodes.entries()) {
      const row = this.#rows.get(hrefOf(episode)) ?? new Row(episode, hrefOf(episode));
      this.#rows.set(hrefOf(episode), row);
      row.update(episode, episode.serial === chosen);
      if (this.#list.children[at] !== row.element)
        this.#list.insertBefore(row.element, this.#list.children[at] ?? null);
    }
  }
}

class Row {
  readonly element: HTMLElement;
  readonly #link: HTMLElement;
  readonly #tally = h("span", "tally");
  readonly #latest = h("code", "latest");

  constructor({ task, seed, outcome, score, purpose }: WatchedEpisode, href: string) {
    const name = h("span", "name", h("b", {}, task || "A surprise"), task && h("span", "soft", ` seed ${seed}`));
    const ending = outcome && h("span", `badge ${outcome}`, outcome, score != null && ` ${score.toFixed(2)}`);
    this.#link = h(
      "a",
      { href },
      name,
      purpose === "replay" && h("i", "soft", "replay"),
      this.#tally,
      ending ?? this.#latest,
    );
    this.element = h("li", {}, this.#link);
  }

  update({ steps, seconds, lastCommand = "", isAtTerminal }: WatchedEpisode, isChosen: boolean): void {
    this.#link.ariaCurrent = isChosen ? "true" : null;
    setText(this.#tally, `${count(steps, "step")} · ${duration(seconds)}`);
    setText(this.#latest, isAtTerminal ? "somebody is at its terminal" : lastCommand && `# ${plainLine(lastCommand)}`);
  }
}
