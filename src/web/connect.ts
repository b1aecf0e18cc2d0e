import type { ConsoleInfo } from "../protocol/console.ts";
import { button, h } from "./dom.ts";
import { copy, notice } from "./parts.ts";
import { SHAREABLE_BASE } from "./server.ts";
import { type Snippet, snippetsFor } from "./snippets.ts";
import type { View } from "./view.ts";

export class ConnectView implements View {
  readonly element: HTMLElement;

  constructor({ tasks, isLocked, isPublic }: ConsoleInfo) {
    const url = SHAREABLE_BASE.slice(0, -1);
    const task = tasks.find(({ refusal }) => !refusal)?.id ?? "";
    this.element = h(
      "div",
      "page connect",
      h("h1", {}, "Connect an agent"),
      h(
        "p",
        "lead",
        ["This server speaks OpenEnv's protocol at ", h("code", {}, url), ". "],
        [
          h("a", { href: "docs" }, "Its routes"),
          " are also described in ",
          h("a", { href: "openapi.json" }, "OpenAPI"),
          ".",
        ],
      ),
      isLocked && notice("note", "It needs its token, which these snippets take from the variable ROOTGYM_TOKEN."),
      isPublic && notice("note", "It is public, so each address gets only a few machines. For training, run your own."),
      snippetsFor({ url, task, needsToken: isLocked }).map(card),
      h("p", "soft", h("a", { href: "web/licences.txt" }, "Licences"), " of the packages in this page."),
    );
  }

  show(): void {}
}

function card({ name, about, code }: Snippet): HTMLElement {
  const copier = button("Copy", () => copy(code));
  copier.ariaLabel = `Copy the ${name} snippet`;
  return h(
    "section",
    { class: "card snippet", "aria-label": name },
    h("header", {}, h("div", {}, h("h2", {}, name), h("p", "soft", about)), copier),
    h("pre", { class: "dark", tabindex: 0 }, code),
  );
}
