import { FitAddon } from "@xterm/addon-fit";
import { Terminal } from "@xterm/xterm";
import type { PlayEvent, ScreenSize } from "../../protocol/console.ts";
import { button, h } from "../dom.ts";
import { copy, toast } from "../parts.ts";
import type { Line } from "./line.ts";

const THEME = {
  ...{ background: "#0c1014", foreground: "#d9e1e8", cursor: "#4fd6a0", selectionBackground: "#2c4a63" },
  ...{ black: "#1b222a", red: "#f4727c", green: "#4fd6a0", yellow: "#e5b452" },
  ...{ blue: "#6ea8fe", magenta: "#c4a1ff", cyan: "#3fd0c9", white: "#c9d2db" },
  ...{ brightBlack: "#76828f", brightRed: "#ff9aa1", brightGreen: "#86e8c0", brightYellow: "#f3cf85" },
  ...{ brightBlue: "#9cc4ff", brightMagenta: "#dbc4ff", brightCyan: "#7fe5e0", brightWhite: "#ffffff" },
};
/** What a phone's keyboard lacks. */
const EXTRA_KEYS = {
  ...{ Esc: "\x1b", Tab: "\t", "^C": "\x03", "|": "|" },
  ...{ "←": "\x1b[D", "↑": "\x1b[A", "↓": "\x1b[B", "→": "\x1b[C" },
};
const ACKNOWLEDGE_BYTES = 16 * 1024;
const clamp = (value: number, most: number): number => Math.max(2, Math.min(value, most));

/** xterm.js, at the page's end of the line. */
export class Screen {
  readonly element: HTMLElement;
  readonly #glass = h("div", "glass");
  readonly #fit = new FitAddon();
  readonly #terminal = new Terminal({
    theme: THEME,
    fontFamily: getComputedStyle(document.documentElement).getPropertyValue("--mono"),
    fontSize: innerWidth < 600 ? 12 : 14,
    lineHeight: 1.15,
    scrollback: 5000,
    // A machine can print links, and none may lead anywhere.
    linkHandler: { activate() {} },
  });
  /** Old output may ask the terminal questions, and the answers would be typed into today's shell. */
  #isReplaying = false;
  #drawn = 0;
  /** While it is pressed, the next key is typed with Ctrl. */
  readonly #control = button("Ctrl", () => {
    this.#control.ariaPressed = String(this.#control.ariaPressed !== "true");
    this.focus();
  });

  constructor(private readonly line: Line) {
    const press = (keys: string): void => {
      this.#press(keys);
      this.focus();
    };
    const extraKeys = Object.entries(EXTRA_KEYS).map(([label, keys]) => button(label, () => press(keys)));
    this.element = h("div", "screen", this.#glass, h("div", "keys", this.#control, extraKeys));
    this.#terminal.loadAddon(this.#fit);
    this.#terminal.onData((text) => this.#type(new TextEncoder().encode(this.#withControl(text))));
    this.#terminal.onBinary((text) => this.#type(Uint8Array.from(text, (byte) => byte.charCodeAt(0))));
    this.#terminal.attachCustomKeyEventHandler((event) => this.#isForMachine(event));
    this.#scrollByTouch();
    new ResizeObserver(() => this.fit()).observe(this.#glass);
  }

  get size(): ScreenSize {
    return { rows: this.#terminal.rows, columns: this.#terminal.cols };
  }

  set isListening(isListening: boolean) {
    this.#terminal.options.disableStdin = !isListening;
  }

  focus(): void {
    this.#terminal.focus();
  }

  fit(): void {
    // A hidden terminal cannot measure its letters.
    if (this.#glass.clientWidth === 0) return;
    if (!this.#terminal.element) this.#terminal.open(this.#glass);
    const { rows, cols } = this.#fit.proposeDimensions() ?? {};
    if (this.#isReplaying || !rows || !cols || (rows === this.size.rows && cols === this.size.columns)) return;
    this.#terminal.resize(clamp(cols, 1000), clamp(rows, 500));
    this.line.send({ type: "resize", size: this.size });
  }

  print(output: Uint8Array): void {
    this.#terminal.write(output, () => {
      this.#drawn += output.length;
      if (this.#drawn < ACKNOWLEDGE_BYTES) return;
      this.line.send({ type: "drawn", bytes: this.#drawn });
      this.#drawn = 0;
    });
  }

  /** Takes effect when all that came before it has been drawn. */
  obey(event: Extract<PlayEvent, { type: "blank" | "size" | "live" }>): void {
    if (event.type === "blank") this.element.ariaBusy = "true";
    this.#terminal.write("", () => {
      this.element.ariaBusy = String(event.type !== "live");
      this.#isReplaying = event.type !== "live";
      if (event.type === "blank") this.#terminal.reset();
      else if (event.type === "size") this.#terminal.resize(event.size.columns, event.size.rows);
      else this.fit();
    });
  }

  #press(keys: string): void {
    const isArrow = keys.startsWith("\x1b[") && this.#terminal.modes.applicationCursorKeysMode;
    this.#terminal.input(isArrow ? keys.replace("[", "O") : keys);
  }

  #withControl(text: string): string {
    if (this.#control.ariaPressed !== "true") return text;
    this.#control.ariaPressed = "false";
    return /^[@-_a-z ]$/.test(text) ? String.fromCharCode(text.charCodeAt(0) & 0x1f) : text;
  }

  /** A full-screen program has no earlier lines, and gets arrow keys, as from a mouse wheel. */
  #scrollByTouch(): void {
    let lastY = 0;
    const follow = (event: PointerEvent): void => {
      if (event.pointerType !== "touch") return;
      if (event.type === "pointerdown") lastY = event.clientY;
      const rowHeight = this.#glass.clientHeight / this.#terminal.rows;
      const lines = Math.trunc((lastY - event.clientY) / rowHeight);
      lastY -= lines * rowHeight;
      if (this.#terminal.buffer.active.type === "normal") this.#terminal.scrollLines(lines);
      else for (let line = 0; line < Math.abs(lines); line++) this.#press(EXTRA_KEYS[lines < 0 ? "↑" : "↓"]);
    };
    for (const type of ["pointerdown", "pointermove"] as const) this.#glass.addEventListener(type, follow);
  }

  #type(keys: Uint8Array<ArrayBuffer>): void {
    if (!this.#isReplaying && !this.line.type(keys)) toast("That is too much to paste, and was not sent.");
  }

  #isForMachine(event: KeyboardEvent): boolean {
    // The way out for a keyboard.
    if (event.key === "Tab" && event.shiftKey) return false;
    if (!event.ctrlKey || !event.shiftKey || event.code !== "KeyC") return true;
    event.preventDefault();
    if (event.type === "keydown" && this.#terminal.hasSelection()) void copy(this.#terminal.getSelection());
    return false;
  }
}
