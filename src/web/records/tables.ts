import { plainLine } from "../../eval/plain-text.ts";
import { button, type Child, h, select } from "../dom.ts";
import { badge } from "../parts.ts";
import { type Desk, pairsOf, type Question, type Row, stamp } from "./desk.ts";
import { showCommit, showFile, showTrace } from "./details.ts";
import { Panel } from "./panel.ts";

interface Kind {
  readonly tool: string;
  /** What it is asked to show only trouble. */
  readonly trouble?: Question;
  /** Its rows belong to no period or service. */
  readonly isTimeless?: boolean;
  cells(row: Row, desk: Desk): Child[];
}

const text = (value: unknown): Child => h("code", {}, plainLine(String(value ?? "")));
const traceLink = (desk: Desk, id: unknown): Child =>
  Boolean(id) && button("trace", () => showTrace(desk, String(id)), "link");
const commitLink = (desk: Desk, id: unknown): Child => button(String(id), () => showCommit(desk, String(id)), "link");
const TONES: Partial<Record<string, string>> = { ERROR: "bad", WARN: "fair" };
const level = (name: unknown): Child => badge(String(name).toLowerCase(), TONES[String(name)]);

const TYPING_PAUSE_MS = 300;

const KINDS = {
  Logs: {
    tool: "search_logs",
    trouble: { severity: "warn" },
    cells: (row, desk) => [
      stamp(row.at),
      row.service,
      level(row.severity),
      text(row.body),
      traceLink(desk, row.trace_id),
    ],
  },
  Traces: {
    tool: "search_spans",
    trouble: { status: "error" },
    cells: ({ at, service, operation, ms, error, attributes, trace_id }, desk) => [
      ...[stamp(at), service, badge(`${ms} ms`, error ? "bad" : "")],
      ...[[h("b", {}, operation), " ", text(error || pairsOf(attributes).join("  "))], traceLink(desk, trace_id)],
    ],
  },
  Alerts: {
    tool: "list_alerts",
    cells: ({ fired, service, name, summary, resolved }) => [
      ...[stamp(fired), service, badge(String(name), resolved ? "" : "bad")],
      ...[summary, resolved ? `until ${stamp(resolved)}` : "firing"],
    ],
  },
  Releases: {
    tool: "list_releases",
    cells: ({ at, service, author, message, version }, desk) => [
      stamp(at),
      service,
      author,
      message,
      commitLink(desk, version),
    ],
  },
  Commits: {
    tool: "list_commits",
    cells: ({ at, changes, author, message, commit }, desk) => [
      stamp(at),
      author,
      "",
      [message, " ", h("span", "soft", text(changes))],
      commitLink(desk, commit),
    ],
  },
  Files: {
    tool: "list_files",
    isTimeless: true,
    cells: ({ at, path, bytes, last_commit }, desk) => [
      ...[stamp(at), `${bytes} bytes`, ""],
      ...[button(plainLine(String(path)), () => showFile(desk, String(path)), "link"), commitLink(desk, last_commit)],
    ],
  },
} satisfies Record<string, Kind>;

/** Logs, spans, alerts, releases, commits and files, a page at a time, newest first. */
export class Tables {
  readonly element: HTMLElement;
  readonly #panel = new Panel();
  readonly #search = h("input", { type: "search", placeholder: "Contains", "aria-label": "Contains", maxlength: 200 });
  readonly #only = select({ "": "Everything", trouble: "Only trouble" });
  readonly #tabs = Object.entries(KINDS).map(([name, kind]) => ({
    kind,
    tab: button(name, () => this.#show(kind), "quiet"),
  }));
  #kind: Kind = KINDS.Logs;
  #scope: Question = {};

  constructor(private readonly desk: Desk) {
    this.#only.ariaLabel = "Which rows";
    const filters = h("div", "row", this.#search, this.#only);
    let pause: number | undefined;
    filters.addEventListener("input", () => {
      clearTimeout(pause);
      pause = window.setTimeout(() => this.#show(this.#kind), TYPING_PAUSE_MS);
    });
    const tabs = h(
      "div",
      "tabs",
      this.#tabs.map(({ tab }) => tab),
    );
    this.element = h("section", "card tables", h("header", "heading", tabs, filters), this.#panel.element);
  }

  narrow(scope: Question): void {
    this.#scope = scope;
    this.#show(this.#kind);
  }

  #show(kind: Kind, page = 1): void {
    this.#kind = kind;
    for (const each of this.#tabs) each.tab.ariaPressed = String(each.kind === kind);
    this.#only.hidden = !kind.trouble;
    const [shows, scope] = [this.#search.value.trim(), kind.isTimeless ? {} : this.#scope];
    const question = { ...scope, ...(this.#only.value && kind.trouble), shows, page, limit: 20 };
    const none = shows ? "No row in view holds those words." : "There is nothing of this kind in the period.";
    const table = () =>
      this.desk(kind.tool, question).then(({ rows, note, next_page }) => [
        note && h("p", "soft", note),
        rows.length === 0 && h("p", "soft", none),
        h(
          "table",
          {},
          h(
            "tbody",
            {},
            rows.map((row) =>
              h(
                "tr",
                {},
                kind.cells(row, this.desk).map((cell) => h("td", {}, cell)),
              ),
            ),
          ),
        ),
        h(
          "div",
          "row",
          page > 1 && button("Newer", () => this.#show(kind, page - 1)),
          next_page && button("Older", () => this.#show(kind, next_page)),
        ),
      ]);
    void this.#panel.show(table);
  }
}
