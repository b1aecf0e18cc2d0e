// One trace, commit or file, over the dashboard.
import { plain, plainLine } from "../../eval/plain-text.ts";
import { type Child, h } from "../dom.ts";
import { modal, verbatim } from "../parts.ts";
import { type Desk, pairsOf, type Row, stamp, timeOf } from "./desk.ts";
import { Panel } from "./panel.ts";

function showOver(title: string, content: () => Promise<Child>): void {
  const panel = new Panel();
  modal(title, panel.element).classList.add("broad");
  void panel.show(content);
}

export function showTrace(desk: Desk, trace_id: string): void {
  showOver(`Trace ${trace_id}`, () =>
    desk("get_trace", { trace_id }).then(({ rows, text }) => [
      waterfall(rows),
      text ? verbatim(text, "dark") : undefined,
    ]),
  );
}

function waterfall(spans: readonly Row[]): Child {
  const start = Math.min(...spans.map(({ at }) => timeOf(at)));
  const length = Math.max(1, ...spans.map(({ at, ms }) => timeOf(at) + Number(ms) - start));
  return spans.map(({ depth, at, service, operation, ms, error, attributes }) => {
    const name = h("span", "name", h("b", {}, service), " ", plainLine(String(operation)));
    const bar = h("i", error ? "bad" : "note");
    name.style.paddingLeft = `${Math.min(Number(depth), 8) * 0.6}rem`;
    bar.style.marginLeft = `${(100 * (timeOf(at) - start)) / length}%`;
    bar.style.width = `${(100 * Number(ms)) / length}%`;
    const summary = h("summary", {}, name, h("span", "track", bar), h("span", "soft", `${ms} ms`));
    return h("details", "span", summary, verbatim([error, ...pairsOf(attributes)].filter(Boolean).join("\n")));
  });
}

export function showCommit(desk: Desk, commit: string): void {
  const toneOf = (line: string): string => (/^\+(?!\+\+ )/.test(line) ? "good" : /^-(?!-- )/.test(line) ? "bad" : "");
  const content = () =>
    desk("show_commit", { commit }).then(({ rows, text = "", note }) => [
      rows.map(({ at, author, message }) =>
        h("p", {}, h("b", {}, message), h("br"), h("span", "soft", `${author}, ${stamp(at)}`)),
      ),
      h(
        "pre",
        "dark patch",
        plain(text)
          .split("\n")
          .map((line) => h("span", toneOf(line), `${line}\n`)),
      ),
      note && h("p", "soft", note),
    ]);
  showOver(`Commit ${commit}`, content);
}

export function showFile(desk: Desk, path: string): void {
  showOver(plainLine(path), () => desk("read_file", { path }).then(({ text = "" }) => verbatim(text, "dark")));
}
