import { h } from "../dom.ts";
import { ticketText } from "../parts.ts";
import { addressOfChoice } from "../play/choice.ts";
import { addressOf } from "../view.ts";
import { dashboard } from "./dashboard.ts";
import { deskOf } from "./desk.ts";
import { Panel } from "./panel.ts";

/** A recorded incident's ticket and dashboard, with no machine. An answer needs an episode, which has both too. */
export function recordsPage(task: string): HTMLElement {
  const ticket = new Panel();
  void ticket.show(async () => ticketText((await deskOf(task)("list_services")).ticket ?? ""));
  const links = h(
    "div",
    "row",
    h("a", { href: addressOfChoice({ task }) }, "Answer it"),
    h("a", { href: addressOf("review") }, "Close"),
  );
  return h(
    "div",
    "page",
    h("header", "heading", h("h1", {}, task), links),
    h("section", { class: "card", "aria-label": "Ticket" }, ticket.element),
    dashboard(task),
  );
}
