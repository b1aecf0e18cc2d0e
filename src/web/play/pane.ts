import type { Standing } from "../../protocol/console.ts";
import { button, type Child, fill, h, setText } from "../dom.ts";
import { toast } from "../parts.ts";
import { dashboard } from "../records/dashboard.ts";
import { chainOf, hasChain } from "../verdict.ts";
import { Line } from "./line.ts";
import { siteMap } from "./map.ts";
import { Screen } from "./screen.ts";
import type { TabSession } from "./sessions.ts";
import type { Situation } from "./situation.ts";

const HINT = "Ctrl+Shift+C and V copy and paste · Shift+Tab leaves the terminal";

interface Tab {
  readonly button: HTMLButtonElement;
  readonly element: HTMLElement;
  readonly screen?: Screen;
  /** Of another host's terminal. */
  readonly line?: Line;
}

/** What stands beside the ticket: terminals, and a site's map or a recorded incident's dashboard. */
export class Pane {
  readonly element: HTMLElement;
  readonly #bar = h("div", "tabs");
  readonly #body = h("div", "body");
  readonly #cover = h("div", { class: "cover", role: "status" });
  readonly #status = h("span", { class: "status", role: "status" });
  readonly #hint = h("span", { class: "hint", title: HINT }, HINT);
  #tabs: Tab[] = [];
  #current: Tab | undefined;
  #isLive = false;
  /** What the tabs were made for. */
  #made = "";
  #hasCauses = false;

  constructor(
    private readonly main: Screen,
    private readonly session: TabSession,
    warning: HTMLElement,
  ) {
    const header = h("header", {}, this.#status, this.#bar, this.#hint);
    this.element = h("section", { class: "pane", "aria-label": "Machine" }, header, warning, this.#body, this.#cover);
  }

  /** `records` is the task, if it has any. */
  update(
    standing: Standing,
    isConnected: boolean,
    records: string | undefined,
    { word, tone, cover }: Situation,
  ): void {
    const game = "briefing" in standing ? standing : undefined;
    this.#isLive = isConnected && standing.phase === "playing";
    const made = JSON.stringify([game?.map, records]);
    if (made !== this.#made || (this.#hasCauses && standing.phase !== "graded")) this.#make(game?.map, records);
    this.#made = made;
    if (standing.phase === "graded" && hasChain(standing.debrief) && !this.#hasCauses) {
      this.#hasCauses = true;
      this.#choose(this.#add("Causes", sheet(chainOf(standing.debrief, standing.verdict)), { isFirst: true }));
    }
    this.main.isListening = this.#isLive;
    this.#connect();
    this.#status.className = `status ${tone}`;
    setText(this.#status, word);
    fill(this.#cover, cover && h("div", {}, cover));
  }

  focus(): void {
    this.#current?.screen?.focus();
  }

  #make(map: Extract<Standing, { phase: "playing" }>["map"], records?: string): void {
    for (const { line } of this.#tabs) line?.close();
    [this.#tabs, this.#hasCauses] = [[], false];
    fill(this.#bar);
    fill(this.#body);
    const [first, ...others] = map?.hosts.map(({ name }) => name) ?? [];
    const main = this.#add(first ?? "Terminal", this.main.element, { screen: this.main });
    const terminals = new Map(others.map((host) => [host, this.#addTerminal(host)]));
    const openTerminal = (host: string): void => this.#choose(terminals.get(host) ?? main);
    if (map) this.#add("Map", sheet(siteMap(map, openTerminal)), { isFirst: true });
    this.#choose(records ? this.#add("Dashboard", sheet(dashboard(records)), { isFirst: true }) : main, false);
  }

  #addTerminal(host: string): Tab {
    const line = new Line(
      this.session,
      {
        heard(event) {
          if (event instanceof Uint8Array) screen.print(event);
          else if (event.type === "error") toast(event.error.message);
          else if (event.type === "blank" || event.type === "size" || event.type === "live") screen.obey(event);
        },
        changed: () => this.#listen(),
      },
      host,
    );
    const screen = new Screen(line);
    return this.#add(host, screen.element, { screen, line });
  }

  #add(name: string, element: HTMLElement, { isFirst, ...parts }: Partial<Tab> & { isFirst?: boolean }): Tab {
    const tab: Tab = { ...parts, element, button: button(name, () => this.#choose(tab), "quiet") };
    this.#tabs.push(tab);
    this.#bar[isFirst ? "prepend" : "append"](tab.button);
    this.#body.append(element);
    this.#bar.hidden = this.#tabs.length < 2;
    return tab;
  }

  #choose(chosen: Tab, takesFocus = true): void {
    this.#current = chosen;
    for (const { button, element } of this.#tabs) {
      element.hidden = element !== chosen.element;
      button.ariaPressed = String(!element.hidden);
    }
    this.#hint.hidden = !chosen.screen;
    chosen.screen?.fit();
    this.#connect();
    if (takesFocus) this.focus();
  }

  /** Another host's terminal opens when it is first looked at. */
  #connect(): void {
    const line = this.#current?.line;
    if (this.#isLive && (line?.state === "closed" || line?.state === "taken")) line.open();
    this.#listen();
  }

  #listen(): void {
    for (const { screen, line } of this.#tabs)
      if (screen && line) screen.isListening = this.#isLive && line.state === "open";
  }
}

const sheet = (content: Child): HTMLElement => h("div", { class: "sheet", tabindex: 0 }, content);
