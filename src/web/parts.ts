// Pieces that several views share.
import { plain } from "../eval/plain-text.ts";
import type { Incident } from "../protocol/console.ts";
import { button, type Child, found, h } from "./dom.ts";

const TOAST_MS = 5000;
let toastTimer: number | undefined;

export function toast(text: string): void {
  const element = found("#toast");
  element.textContent = text;
  clearTimeout(toastTimer);
  toastTimer = window.setTimeout(() => element.replaceChildren(), TOAST_MS);
}

export async function copy(text: string): Promise<void> {
  try {
    await navigator.clipboard.writeText(text);
  } catch {
    // A frame, or a page served without TLS, has only the older way.
    const [focused, area] = [document.activeElement, h("textarea", "unseen", text)];
    document.body.append(area);
    area.select();
    const isCopied = document.execCommand("copy");
    area.remove();
    if (focused instanceof HTMLElement) focused.focus();
    if (!isCopied) return toast("The browser refused to copy.");
  }
  toast("Copied.");
}

export function modal(title: string, ...children: Child[]): HTMLDialogElement {
  const close = button("×", () => dialog.close(), "quiet close");
  close.ariaLabel = "Close";
  const dialog = h("dialog", { "aria-label": title }, h("h2", {}, title), children, close);
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** The second half of a double click, whose first half may have put this button under the pointer. */
export const isRepeatedClick = ({ detail }: MouseEvent): boolean => detail > 1;

/** For what cannot be undone. The way out has the focus, so a second Enter does nothing either. */
export function confirm(question: string, effect: string, yes: string, act: () => void): void {
  const agree = h("button", { type: "button", class: "primary" }, yes);
  agree.addEventListener("click", (event) => {
    if (isRepeatedClick(event)) return;
    dialog.close();
    act();
  });
  const dialog = modal(
    question,
    h("p", {}, effect),
    h(
      "div",
      "actions",
      button("Cancel", () => dialog.close()),
      agree,
    ),
  );
}

export const badge = (text: string, tone = ""): HTMLElement => h("span", `badge ${tone}`, text);

export function notice(tone: "note" | "fair" | "bad", ...children: Child[]): HTMLElement {
  return h("div", { class: `notice ${tone}`, role: tone === "bad" ? "alert" : "status" }, children);
}

/** Text from a machine or a model, with its control characters spelled out. */
export const verbatim = (text: string, style = ""): HTMLElement => h("pre", style, plain(text));

export const count = (n: number, noun: string): string => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;

export function duration(seconds: number): string {
  if (seconds < 60) return `${seconds < 10 ? seconds.toFixed(1) : Math.floor(seconds)} s`;
  return seconds < 3600 ? `${Math.floor(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

export function incidentBadges({ seed, options }: { seed: number; options: Partial<Incident["options"]> }): Child {
  const { deception, ticket_detail, noise, stages } = options;
  return [
    badge(`seed ${seed}`),
    deception === "on" && badge("tools lie", "fair"),
    ticket_detail && ticket_detail !== "specific" && badge(`${ticket_detail} ticket`),
    noise === true && badge("red herrings"),
    stages?.includes("diagnosis") && badge(stages.join(" + ")),
  ];
}

export function ticketText(ticket: string): HTMLElement {
  const spans = (paragraph: string): Child =>
    paragraph.split(/`([^`\n]+)`/).map((part, at) => (at % 2 ? h("code", {}, part) : part));
  const paragraphs = plain(ticket).split(/\n{2,}/);
  return h(
    "div",
    "ticket",
    paragraphs.map((paragraph) =>
      /^ {2,}\S/.test(paragraph) ? h("pre", {}, paragraph.replace(/^ {2}/gm, "")) : h("p", {}, spans(paragraph)),
    ),
  );
}

export function exitBadge(exitCode: number, timedOut: boolean): Child {
  return timedOut ? badge("timed out", "fair") : exitCode !== 0 && badge(`exit ${exitCode}`, "bad");
}
