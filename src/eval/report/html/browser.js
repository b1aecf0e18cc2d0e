// Runs in a report's page: filters and pages the episodes, and opens the transcript that the address names.
/** @import { EpisodeRow, PageData } from "./episodes.ts" */

const PAGE_ROWS = 25;

/**
 * @template {Element} Found
 * @param {string} selector
 * @param {new () => Found} kind
 */
function find(selector, kind) {
  const found = document.querySelector(selector);
  if (found instanceof kind) return found;
  throw new Error(`The page has no ${selector}.`);
}

/** Strings become text nodes, so none is ever parsed. */
function make(
  /** @type {string} */ tag,
  /** @type {object} */ properties,
  /** @type {(Node | string)[]} */ ...children
) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** @type {PageData} */
const { runs, episodes } = JSON.parse(find("#data", HTMLScriptElement).text);
const form = find("#episodes form", HTMLFormElement);
const dialog = find("dialog", HTMLDialogElement);
const back = find("[name=back]", HTMLButtonElement);
const next = find("[name=next]", HTMLButtonElement);
const filter = (/** @type {string} */ name) => find(`select[name=${name}]`, HTMLSelectElement);
let firstRow = 0;

const keyOf = (/** @type {EpisodeRow} */ { run, id }) => `${run}/${id}`;
const templateOf = (/** @type {EpisodeRow} */ episode) => document.getElementById(`transcript/${keyOf(episode)}`);

function rowOf(/** @type {EpisodeRow} */ episode) {
  const { run, task, levers, outcome, figures, why } = episode;
  const link = make("a", { href: `#${keyOf(episode)}`, className: templateOf(episode) ? "" : "absent" }, task);
  return make(
    "tr",
    {},
    make("td", {}, link, make("small", {}, levers)),
    make("td", {}, runs[run] ?? ""),
    make("td", {}, make("span", { className: `tag ${outcome}` }, outcome)),
    ...figures.map((figure) => make("td", { className: "number" }, figure)),
    make("td", { className: "why" }, why),
  );
}

function list(/** @type {number} */ from) {
  const [run, task, outcome] = ["run", "task", "outcome"].map((name) => filter(name).value);
  const mustBeReadable = find("[name=readable]", HTMLInputElement).checked;
  const matches = episodes.filter(
    (each) =>
      (!run || each.run === Number(run)) &&
      (!task || each.task === task) &&
      (!outcome || each.outcome === outcome) &&
      (!mustBeReadable || templateOf(each)),
  );
  const shown = matches.slice(from, from + PAGE_ROWS);
  firstRow = from;
  find("#episodes tbody", HTMLElement).replaceChildren(...shown.map(rowOf));
  const position = `${from + 1} to ${from + shown.length} of ${matches.length}`;
  find("#episodes output", HTMLElement).textContent = shown.length > 0 ? position : "none";
  back.disabled = from === 0;
  next.disabled = from + PAGE_ROWS >= matches.length;
}

function openNamed() {
  const episode = episodes.find((each) => `#${keyOf(each)}` === location.hash);
  if (!episode) return dialog.close();
  const { run, id, task, levers, outcome, figures } = episode;
  const [seed, attempt, score] = figures;
  const template = templateOf(episode);
  const absent = `This page does not hold this transcript. It is episodes/${id}/trajectory.json in the run's folder.`;
  const facts = [runs[run], `seed ${seed}`, `attempt ${attempt}`, levers, `score ${score}`, id];
  find("#title", HTMLElement).replaceChildren(task, " ", make("span", { className: `tag ${outcome}` }, outcome));
  find("dialog header .note", HTMLElement).textContent = facts.filter(Boolean).join(" · ");
  find("dialog article", HTMLElement).replaceChildren(
    template instanceof HTMLTemplateElement ? template.content.cloneNode(true) : absent,
  );
  if (!dialog.open) dialog.showModal();
  dialog.scrollTop = 0;
}

form.addEventListener("change", () => list(0));
back.addEventListener("click", () => list(firstRow - PAGE_ROWS));
next.addEventListener("click", () => list(firstRow + PAGE_ROWS));
for (const cell of document.querySelectorAll(".heat button")) {
  cell.addEventListener("click", () => {
    form.reset();
    for (const name of ["run", "task"]) filter(name).value = cell.getAttribute(`data-${name}`) ?? "";
    list(0);
    find("#episodes", HTMLElement).scrollIntoView();
  });
}
find("dialog header button", HTMLElement).addEventListener("click", () => dialog.close());
// A click on the backdrop counts as one on the dialog itself.
dialog.addEventListener("click", ({ target }) => target === dialog && dialog.close());
dialog.addEventListener("close", () => {
  // An address that names nothing, so that the page stays where it is.
  if (!dialog.open) location.replace("#-");
});
addEventListener("hashchange", openNamed);
list(0);
openNamed();
