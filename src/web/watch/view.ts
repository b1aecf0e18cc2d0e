import type { Overview } from "../../protocol/console.ts";
import { type Child, field, fill, form, h } from "../dom.ts";
import { notice } from "../parts.ts";
import type { Subject } from "../review/subject.ts";
import { ask, messageOf, ServerError } from "../server.ts";
import type { View } from "../view.ts";
import { EpisodeList } from "./list.ts";
import { MEAN_OF, mean, scorePlot } from "./plot.ts";
import { Trail } from "./trail.ts";

const POLL_MS = 1000;

/** Asks the server what is going on, but only while it is in sight. */
export class WatchView implements View {
  readonly element = h("div", "page watch");
  readonly #trouble = h("div");
  readonly #tiles = h("dl", "tiles");
  readonly #plot = h("div");
  readonly #live = new EpisodeList("No episode is under way.");
  readonly #ended = new EpisodeList("None has ended yet.");
  readonly #trail: Trail;
  readonly #board: HTMLElement;
  /** Kept in memory only. */
  #token: string | undefined;
  #chosen: number | undefined;
  /** The server's run in which that serial was given, if the address says. */
  #chosenIn: string | null = null;
  #plotted = "";
  /** Counts the times that the view was shown or hidden, so that a poll can tell that it is stale. */
  #turn = 0;

  constructor(openReview: (subject: Subject) => void) {
    this.#trail = new Trail(openReview);
    const key = (style: string, text: string): Child => h("span", `key ${style}`, text);
    const legend = [["solved", "unsolved", "harm"].map((name) => key(name, name)), key("mean", `mean of ${MEAN_OF}`)];
    const heading = h("header", "heading", h("h2", "label", "Recent scores"), h("div", "legend", legend));
    const lists = h("div", "lists", h("section", "card", heading, this.#plot), this.#live.element, this.#ended.element);
    this.#board = h("div", "board", this.#tiles, h("div", "columns", lists, this.#trail.element));
    fill(this.element, h("h1", "unseen", "Watch"), this.#trouble, this.#board);
  }

  show(parameters: URLSearchParams): void {
    const episode = parameters.get("episode") ?? "";
    this.#chosen = /^\d{1,15}$/.test(episode) ? Number(episode) : undefined;
    this.#chosenIn = parameters.get("run");
    this.#board.hidden = this.#plotted === "";
    void this.#poll(++this.#turn).then(() => {
      if (this.#chosen !== undefined) this.#trail.element.scrollIntoView({ block: "nearest" });
    });
  }

  hide(): void {
    this.#turn += 1;
  }

  async #poll(turn: number): Promise<void> {
    if (turn !== this.#turn) return;
    try {
      const query = this.#chosen === undefined ? "" : `?episode=${this.#chosen}`;
      const overview = document.hidden ? undefined : await ask<Overview>(`web/watch${query}`, this.#token);
      if (overview && turn === this.#turn) this.#render(overview);
    } catch (error) {
      if (error instanceof ServerError && error.wire.code === "UNAUTHORIZED") return this.#askForToken();
      const text = `${messageOf(error)} Trying again.`;
      if (this.#trouble.textContent !== text) fill(this.#trouble, notice("bad", text));
    }
    setTimeout(() => this.#poll(turn), POLL_MS);
  }

  #askForToken(): void {
    const input = h("input", { type: "password", required: true, pattern: "\\s*[\\w.~\\-]+\\s*", autocomplete: "off" });
    const unlock = (): void => {
      this.#token = input.value.trim();
      void this.#poll(++this.#turn);
    };
    const lock = form(
      "card lock",
      unlock,
      h("h2", {}, "Watch needs the token"),
      h(
        "p",
        "soft",
        "On a public server only its operator sees everybody's episodes. Your own is under ",
        h("a", { href: "#/play" }, "Play"),
        ".",
      ),
      this.#token !== undefined && notice("bad", "That token was not accepted."),
      h("div", "row", field("Token", input), h("button", "primary", "Unlock")),
    );
    this.#board.hidden = true;
    fill(this.#trouble, lock);
    if (this.#token !== undefined) input.focus();
    this.#token = undefined;
  }

  #render({ run, totals, slots, rates, live, ended, chosen }: Overview): void {
    this.#board.hidden = false;
    fill(
      this.#trouble,
      slots.isDraining && notice("fair", "The server is about to stop, and starts no more episodes."),
    );
    const graded = ended.filter(({ score, purpose }) => score != null && purpose !== "replay");
    const solved = graded.filter(({ outcome }) => outcome === "solved").length;
    const meter = h("meter", {
      max: slots.all,
      value: slots.taken,
      high: 0.9 * slots.all,
      "aria-label": "Slots in use",
    });
    const meanScore = graded.length > 0 ? mean(graded.map(({ score }) => score ?? 0)).toFixed(2) : "–";
    fill(
      this.#tiles,
      tile("Machines", slots.taken, `of ${slots.all}`, meter),
      tile("Steps", rates.steps, "in the last minute"),
      tile("Episodes", rates.episodes, "in the last minute"),
      tile("Mean score", meanScore, `${solved} of ${graded.length} solved`),
    );
    const plotted = `${run} ${graded.length} ${graded.at(-1)?.serial} ${this.#plot.clientWidth}`;
    if (plotted !== this.#plotted) fill(this.#plot, scorePlot(graded, this.#plot.clientWidth));
    this.#plotted = plotted;
    const serial = (this.#chosenIn ?? run) === run ? this.#chosen : undefined;
    const some = (which: string, listed: number, all: number): string =>
      all > listed ? `: the ${which} ${listed} of ${all}` : "";
    this.#live.update(`Live${some("oldest", live.length, totals.live)}`, run, live, serial);
    this.#ended.update(`Ended${some("latest", ended.length, totals.ended)}`, run, ended.toReversed(), serial);
    this.#trail.update(serial === undefined ? undefined : chosen, this.#chosen !== undefined);
  }
}

function tile(name: string, figure: number | string, unit: string, more?: Child): HTMLElement {
  return h(
    "div",
    "card",
    h("dt", "label", name),
    h("dd", {}, h("strong", {}, figure.toLocaleString("en")), " ", h("span", "soft", unit), more),
  );
}
