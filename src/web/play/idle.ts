import { button, h, setText } from "../dom.ts";
import { toast } from "../parts.ts";

const WARNING_S = 60;
/** The server is told of a person's doings at most this often. */
const REPORT_MS = 1000;

/** Keeps a machine while somebody uses any part of the page, and warns before the server discards it. */
export class IdleWatch {
  readonly element: HTMLElement;
  readonly #text = h("span");
  #until = Number.POSITIVE_INFINITY;
  #reportedAt = 0;
  #isPlaying = false;

  constructor(stay: () => void) {
    this.element = h("div", { class: "idle", hidden: true }, this.#text, button("Keep it", stay));
    const report = (): void => {
      if (!this.#isPlaying || Date.now() - this.#reportedAt < REPORT_MS) return;
      this.#reportedAt = Date.now();
      stay();
    };
    for (const type of ["click", "keydown", "wheel", "touchmove"])
      addEventListener(type, report, { capture: true, passive: true });
    setInterval(() => this.#warn(), 1000);
  }

  set isPlaying(isPlaying: boolean) {
    this.#isPlaying = isPlaying;
    this.#warn();
  }

  set secondsLeft(seconds: number) {
    this.#until = Date.now() + seconds * 1000;
    this.#warn();
  }

  #warn(): void {
    const secondsLeft = Math.max(0, Math.round((this.#until - Date.now()) / 1000));
    const text = `Nobody is using this machine, so it will be discarded in ${secondsLeft} s.`;
    this.element.hidden = !this.#isPlaying || secondsLeft > WARNING_S;
    setText(this.#text, text);
    const isOutOfSight = this.element.parentElement?.closest("[hidden]");
    if (!this.element.hidden && isOutOfSight) toast(`Your machine is idle, and will be discarded in ${secondsLeft} s.`);
  }
}
