import { plain, plainLine } from "../../eval/plain-text.ts";
import type { FileChange, FileChanges, FileVersion } from "../../protocol/console.ts";
import { type Child, h } from "../dom.ts";
import { badge, count, notice } from "../parts.ts";
import { type DiffLine, diffLines, hunksOf } from "./diff.ts";

const MOST_SHOWN_LINES = 400;
const MOST_OPEN_AT_FIRST = 8;
const TONES = { " ": "", "-": "out", "+": "in" };

/** Services write these by themselves, so they are set apart. */
export const isChatter = ({ path }: FileChange): boolean =>
  /^\/var\/(log|lib\/prometheus)\/|\.(log|pid|aof|rdb|zpl)$/.test(path);

/** From the start to the end: a file that was put back is not among them. */
export function netChanges(steps: readonly FileChanges[]): FileChanges {
  const byPath = new Map<string, FileChange>();
  for (const change of steps.flatMap(({ files }) => files)) {
    const place = `${change.host}:${change.path}`;
    byPath.set(place, { ...change, before: (byPath.get(place) ?? change).before });
  }
  const isUnread = (version?: FileVersion): boolean => version?.type === "file" && version.text === undefined;
  const differs = ({ before, after }: FileChange) =>
    isUnread(after) || JSON.stringify(before) !== JSON.stringify(after);
  const gap = steps.some((step) => step.gap) ? "Some steps' changes are incomplete, as each of them says." : undefined;
  return { files: [...byPath.values()].filter(differs), gap };
}

export function changeList({ files, gap }: FileChanges): Child {
  const onHost = (host: string | undefined): Child => {
    const cards = changeCards(files.filter((change) => change.host === host));
    return host
      ? h("section", { class: "host", "aria-label": `On ${host}` }, h("h3", {}, plainLine(host)), cards)
      : cards;
  };
  return [
    gap && notice("fair", plainLine(gap)),
    files.length === 0 && !gap && h("p", "soft", "No file changed."),
    [...new Set(files.map(({ host }) => host))].map(onHost),
  ];
}

function changeCards(files: readonly FileChange[]): Child {
  const [chatter, others] = [files.filter(isChatter), files.filter((change) => !isChatter(change))];
  const summary = h("summary", {}, `Logs, and other files that services write: ${chatter.length}`);
  return [
    others.map((change, at) => changeCard(change, at < MOST_OPEN_AT_FIRST)),
    chatter.length > 0 &&
      h(
        "details",
        "chatter",
        summary,
        chatter.map((change) => changeCard(change, false)),
      ),
  ];
}

function changeCard({ path, before, after }: FileChange, open: boolean): HTMLElement {
  const kind = (after ?? before)?.type;
  const shift = (name: string, spell: (version: FileVersion) => string): Child =>
    before && after && spell(before) !== spell(after) && badge(`${name} ${spell(before)} → ${spell(after)}`, "fair");
  const summary = h(
    "summary",
    {},
    h("code", {}, plainLine(path), kind === "directory" && "/"),
    !before && badge(kind === "link" ? "new link" : "new", "good"),
    !after && badge("removed", "bad"),
    shift("type", ({ type }) => type),
    shift("mode", ({ mode }) => mode.toString(8).padStart(4, "0")),
    shift("owner", ({ uid, gid }) => `${uid}:${gid}`),
  );
  const card = h("details", { class: "card change", open: open && before?.text !== after?.text }, summary);
  const draw = (): unknown => card.open && card.childElementCount === 1 && card.append(contentChange(before, after));
  card.addEventListener("toggle", draw);
  draw();
  return card;
}

function contentChange(before?: FileVersion, after?: FileVersion): HTMLElement {
  if ([before, after].some((version) => version?.type === "file" && version.text === undefined)) {
    const sizes = [before, after].flatMap((version) => (version ? count(version.size, "byte") : [])).join(" → ");
    if (after?.text === undefined) return h("p", "soft", `${sizes}. It is binary, large, or was not read.`);
    return h("div", {}, h("p", "soft", `${sizes}. Its earlier text is not known. Now:`), diffTable("", after.text));
  }
  // A link's target is no line, and should not be said to lack a newline.
  const [was = "", is = ""] = [before, after].map((side) => (side?.type === "link" ? `→ ${side.text}\n` : side?.text));
  return was === is ? h("p", "soft", "No content changed.") : diffTable(was, is);
}

function diffTable(was: string, is: string): HTMLElement {
  const row = ({ sign, text, before, after }: DiffLine): HTMLElement => {
    const ending = !text.endsWith("\n") && h("i", {}, " (no newline)");
    const cells = [before, after, sign, [plain(text.replace(/\n$/, "")), ending]];
    return h(
      "tr",
      TONES[sign],
      cells.map((cell) => h("td", {}, cell)),
    );
  };
  const fold = (text: string): HTMLElement => h("tr", "fold", h("td", { colspan: 4 }, text));
  const lines = hunksOf(diffLines(was, is)).flatMap((hunk, at) => (at > 0 ? [undefined, ...hunk] : hunk));
  const rows = lines.slice(0, MOST_SHOWN_LINES).map((line) => (line ? row(line) : fold("⋯")));
  const more = lines.length > rows.length && fold(`${count(lines.length - rows.length, "more line")}`);
  return h("table", "diff", h("tbody", {}, rows, more));
}
