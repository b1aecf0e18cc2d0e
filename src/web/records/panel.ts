import { type Child, fill, h } from "../dom.ts";
import { notice } from "../parts.ts";
import { messageOf } from "../server.ts";

/** A place for an answer that takes a while. Only the latest question's is shown. */
export class Panel {
  readonly element = h("div", "panel");
  #turn = 0;

  async show(answer: Promise<Child>): Promise<void> {
    const turn = ++this.#turn;
    this.element.ariaBusy = "true";
    const content = await answer.catch((error) => notice("bad", messageOf(error)));
    if (turn !== this.#turn) return;
    fill(this.element, content).ariaBusy = "false";
  }
}
