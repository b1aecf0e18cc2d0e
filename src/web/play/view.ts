import type { ConsoleInfo, Incident, PlayEvent, Standing } from "../../protocol/console.ts";
import type { WireError } from "../../protocol/errors.ts";
import { button, type Child, fill, h, setText } from "../dom.ts";
import { toast } from "../parts.ts";
import { type Subject, solutionOf } from "../review/subject.ts";
import { addressOf, rewriteAddress, type View } from "../view.ts";
import { brief, type Moves, titleOf } from "./brief.ts";
import { catalogue } from "./catalogue.ts";
import { addressOfChoice, type Choice, choiceIn, choiceOf } from "./choice.ts";
import { Line, type LineState } from "./line.ts";
import { Screen } from "./screen.ts";
import { askSetup } from "./setup.ts";

const RETRY_WHEN_FULL_MS = 5000;
const IDLE_WARNING_S = 60;
const GONE: WireError = { code: "EPISODE_LOST", message: "The server no longer has this machine.", retryable: true };

/** What follows the first sentence is for whoever runs the server. */
const withoutAdvice = (message: string): string => message.replace(/\. .*/s, ".");

/** The catalogue until there is a machine, and then its ticket and terminal. */
export class PlayView implements View, Moves {
  readonly element: HTMLElement;
  readonly #line = new Line({ heard: (event) => this.#hear(event), changed: (state) => this.#onLine(state) });
  readonly #screen = new Screen(this.#line);
  readonly #brief = h("aside", "brief");
  readonly #cover = h("div", { class: "cover", role: "status" });
  readonly #status = h("span", { class: "status", role: "status" });
  readonly #idleText = h("span");
  readonly #idle = h(
    "div",
    "idle",
    this.#idleText,
    button("Keep it", () => this.#stay()),
  );
  readonly #catalogue: HTMLElement;
  readonly #desk: HTMLElement;
  #standing: Standing = { phase: "empty" };
  /** A start that has not given a machine yet. */
  #wish: { readonly choice: Choice; isSent: boolean } | undefined;
  /** A link that waits to hear whether this tab has its machine already. */
  #linked: Choice | undefined;
  #isRestoring: boolean;
  #retry: number | undefined;
  #idleUntil = Number.POSITIVE_INFINITY;

  constructor(
    private readonly info: ConsoleInfo,
    private readonly openReview: (subject: Subject) => void,
  ) {
    const hint = h("span", "hint", "Shift+Tab leaves the terminal · submit or exit hands the machine in");
    const bar = h("header", {}, this.#status, hint);
    const pane = h(
      "section",
      { class: "pane", "aria-label": "Terminal" },
      bar,
      this.#idle,
      this.#screen.element,
      this.#cover,
    );
    this.#catalogue = catalogue(info, (choice) => this.start(choice));
    this.#desk = h("div", "desk", this.#brief, pane);
    // Until it is shown, the address is not its to rewrite.
    this.element = h("div", { class: "play", hidden: true }, this.#catalogue, this.#desk);
    this.#isRestoring = this.#line.hasSession;
    if (this.#isRestoring) this.#line.open();
    setInterval(() => this.#warnOfIdling(), 1000);
    this.#render();
  }

  show(parameters: URLSearchParams): void {
    this.#linked = choiceIn(parameters);
    this.#screen.fit();
    if (!this.#isRestoring) this.#followLink();
  }

  start(choice: Choice): void {
    clearTimeout(this.#retry);
    this.#wish = { choice, isSent: false };
    this.#standing = { phase: "starting" };
    this.#screen.obey({ type: "blank" });
    this.#screen.obey({ type: "live" });
    this.#render();
    if (this.#line.state === "open") this.#sendWish();
    else this.#line.open();
  }

  submit(noFault: boolean): void {
    this.#line.send({ type: "submit", noFault });
  }

  leave(): void {
    clearTimeout(this.#retry);
    this.#line.leave();
    [this.#wish, this.#standing, this.#isRestoring] = [undefined, { phase: "empty" }, false];
    this.#render();
    this.#catalogue.querySelector("button")?.focus();
  }

  showSolution(incident: Incident): void {
    this.openReview(solutionOf(titleOf(this.info, incident.task), choiceOf(incident)));
  }

  get #address(): string {
    if ("incident" in this.#standing) return addressOfChoice(choiceOf(this.#standing.incident));
    return this.#wish ? addressOfChoice(this.#wish.choice) : addressOf("play");
  }

  #followLink(): void {
    const linked = this.#linked;
    this.#linked = undefined;
    if (this.element.hidden) return;
    if (!linked || addressOfChoice(linked) === this.#address) rewriteAddress(this.#address);
    else {
      const dialog = askSetup(this.info, linked, this.#standing.phase === "playing", (choice) => this.start(choice));
      dialog.addEventListener("close", () => this.#syncAddress());
    }
  }

  #syncAddress(): void {
    if (!this.element.hidden && !this.#isRestoring && !document.querySelector("dialog[open]"))
      rewriteAddress(this.#address);
  }

  #sendWish(): void {
    if (!this.#wish) return;
    [this.#wish.isSent, this.#isRestoring] = [true, false];
    this.#screen.fit();
    this.#line.send({ type: "start", reset: { ...this.#wish.choice }, size: this.#screen.size });
  }

  #stay(): void {
    this.#line.send({ type: "stay" });
    this.#screen.focus();
  }

  #hear(event: PlayEvent | Uint8Array): void {
    if (event instanceof Uint8Array) this.#screen.print(event);
    else if (event.type === "standing" && this.#predatesWish(event.standing)) this.#sendWish();
    else if (event.type === "standing") this.#stand(event.standing);
    else if (event.type === "idle") {
      this.#idleUntil = Date.now() + event.secondsLeft * 1000;
      this.#warnOfIdling();
    } else if (event.type !== "error") this.#screen.obey(event);
    else if (this.#standing.phase === "starting") this.#stand({ phase: "empty", error: event.error });
    else toast(event.error.message);
  }

  /** A new socket first says how things stood before it was asked for anything. */
  #predatesWish(told: Standing): boolean {
    return this.#wish !== undefined && (!this.#wish.isSent || (told.phase === "empty" && !told.error));
  }

  #stand(told: Standing): void {
    const [before, wasRestoring] = [this.#standing, this.#isRestoring];
    this.#isRestoring = false;
    const error = told.phase === "empty" ? told.error : undefined;
    if (told.phase === "empty" && "incident" in before) {
      if (before.phase === "playing" || before.phase === "grading")
        this.#standing = { ...before, phase: "lost", error: GONE };
    } else this.#standing = told;
    if ("incident" in told) this.#wish = undefined;
    if (error?.code === "CAPACITY_REACHED") this.#retryLater();
    this.#render();
    if (wasRestoring) this.#followLink();
    if (told.phase === before.phase || this.element.hidden || document.querySelector("dialog[open]")) return;
    if (told.phase === "playing") this.#screen.focus();
    if (told.phase === "graded") this.#brief.querySelector<HTMLElement>(".verdict")?.focus();
  }

  #retryLater(): void {
    const choice = this.#wish?.choice;
    clearTimeout(this.#retry);
    if (choice) this.#retry = window.setTimeout(() => this.start(choice), RETRY_WHEN_FULL_MS);
  }

  #onLine(state: LineState): void {
    if (state === "closed" && this.#isRestoring) this.#stand({ phase: "empty" });
    else this.#render();
  }

  #warnOfIdling(): void {
    const secondsLeft = Math.max(0, Math.round((this.#idleUntil - Date.now()) / 1000));
    this.#idle.hidden =
      this.#standing.phase !== "playing" || this.#line.state !== "open" || secondsLeft > IDLE_WARNING_S;
    setText(this.#idleText, `Nobody is typing, so this machine will be discarded in ${secondsLeft} s.`);
  }

  #render(): void {
    const standing = this.#standing;
    const isConnected = this.#line.state === "open";
    const hasDesk = standing.phase !== "empty" || this.#wish !== undefined || this.#isRestoring;
    [this.#catalogue.hidden, this.#desk.hidden] = [hasDesk, !hasDesk];
    this.#desk.dataset.phase = standing.phase;
    this.#screen.isListening = isConnected && standing.phase === "playing";
    fill(this.#brief, "incident" in standing ? brief(this.info, standing, isConnected, this) : this.#waiting());
    const [status, tone, cover] = this.#situation();
    this.#status.className = `status ${tone}`;
    setText(this.#status, status);
    fill(this.#cover, cover && h("div", {}, cover));
    this.#warnOfIdling();
    this.#syncAddress();
  }

  #waiting(): Child {
    const title = this.#wish && h("h1", {}, titleOf(this.info, this.#wish.choice.task));
    const lines = [1, 2, 3, 4].map(() => h("div", "skeleton"));
    return [
      h(
        "div",
        "tools",
        button("← Tasks", () => this.leave(), "quiet"),
      ),
      h("div", "reading", title, lines),
    ];
  }

  /** A word for the terminal's bar, its tone, and what covers the screen. */
  #situation(): [string, string, Child?] {
    const standing = this.#standing;
    const say = (title: string, text: string, ...more: Child[]): Child => [h("h2", {}, title), h("p", {}, text), more];
    const busy = (title: string, text: string): Child => [h("div", "spinner"), say(title, text)];
    const reopen = (label: string): Child => button(label, () => this.#line.open(), "primary");
    if (standing.phase === "graded") return ["Graded", "soft"];
    if (standing.phase === "lost") return ["Gone", "bad", say("The machine is gone", standing.error.message)];
    if (this.#line.state === "taken")
      return ["Elsewhere", "fair", say("Open in another tab", "A machine has one terminal.", reopen("Bring it here"))];
    if (this.#line.state === "lost") {
      const text = "Trying again. The server keeps a machine until its idle limit.";
      return ["Reconnecting", "bad", [busy("The connection is lost", text), reopen("Try now")]];
    }
    if (standing.phase === "playing") return ["Connected", "good"];
    if (standing.phase === "grading")
      return ["Grading", "fair", busy("Grading", "The grader is looking at your work.")];
    if (standing.phase === "empty" && standing.error) {
      const { code, message } = standing.error;
      if (code === "CAPACITY_REACHED")
        return [
          "Waiting",
          "fair",
          [busy("No machine is free", withoutAdvice(message)), h("p", {}, "This page keeps asking for one.")],
        ];
      const choice = this.#wish?.choice;
      return [
        "Failed",
        "bad",
        say("The machine did not start", message, choice && button("Try again", () => this.start(choice), "primary")),
      ];
    }
    if (this.#isRestoring) return ["Connecting", "fair", busy("Finding your machine", "")];
    const text =
      this.info.sandbox === "vm"
        ? "It runs in a QEMU guest, so this can take several seconds."
        : "Its services are starting.";
    return ["Booting", "fair", busy("Booting a machine", text)];
  }
}
