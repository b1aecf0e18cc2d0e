import { button, type Child, fill, h } from "../dom.ts";
import { notice } from "../parts.ts";
import { messageOf } from "../server.ts";

/** A place for an answer that takes a while. Only the latest question's is shown. */
export class Panel {
  readonly element = h("div", "panel");
  #turn = 0;

  /** If `load` fails, the person can have it called again. */
  async show(load: () => Promise<Child>): Promise<void> {
    const turn = ++this.#turn;
    this.element.ariaBusy = "true";
    const retry = button("Try again", () => this.show(load));
    const content = await load().catch((error) => notice("bad", h("span", {}, messageOf(error)), retry));
    if (turn !== this.#turn) return;
    fill(this.element, content).ariaBusy = "false";
  }
}
