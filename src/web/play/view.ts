import type { ConsoleInfo, Incident, PlayEvent, Standing } from "../../protocol/console.ts";
import type { WireError } from "../../protocol/errors.ts";
import { button, type Child, fill, h } from "../dom.ts";
import { notice, toast } from "../parts.ts";
import { hasRecords } from "../records/link.ts";
import { type Subject, solutionOf } from "../review/subject.ts";
import { addressOf, rewriteAddress, type View } from "../view.ts";
import { Brief, type Moves } from "./brief.ts";
import { catalogue } from "./catalogue.ts";
import { addressOfChoice, type Choice, choiceIn, choiceOf, exactly, titleOf } from "./choice.ts";
import { hero } from "./hero.ts";
import { IdleWatch } from "./idle.ts";
import { Line, type LineState } from "./line.ts";
import { Pane } from "./pane.ts";
import { Screen } from "./screen.ts";
import { runningMachines, TabSession } from "./sessions.ts";
import { askSetup, askSurprise } from "./setup.ts";
import { situationOf } from "./situation.ts";

const RETRY_WHEN_FULL_MS = 5000;
const GONE: WireError = { code: "EPISODE_LOST", message: "The server no longer has this machine.", retryable: true };

type Order =
  | { readonly choice: Choice; readonly surprise?: undefined }
  | { readonly choice?: undefined; readonly surprise: { readonly level?: number } };

/** The catalogue until there is a machine, and then its ticket and terminal. */
export class PlayView implements View, Moves {
  readonly element: HTMLElement;
  readonly #session = new TabSession();
  readonly #line = new Line(this.#session, {
    heard: (event) => this.#hear(event),
    changed: (state) => this.#onLine(state),
  });
  readonly #screen = new Screen(this.#line);
  readonly #idle = new IdleWatch(() => this.#line.send({ type: "stay" }));
  readonly #pane = new Pane(this.#screen, this.#session, this.#idle.element);
  readonly #running = h("div");
  readonly #brief: Brief;
  readonly #front: HTMLElement;
  readonly #desk: HTMLElement;
  #standing: Standing = { phase: "empty" };
  /** A start that has not given a machine yet. */
  #wish: { readonly order: Order; isSent: boolean } | undefined;
  /** A link that waits to hear whether this tab has its machine already. */
  #linked: Choice | undefined;
  #isRestoring: boolean;
  #retry: number | undefined;

  constructor(
    private readonly info: ConsoleInfo,
    private readonly openReview: (subject: Subject) => void,
  ) {
    this.#brief = new Brief(info, this);
    this.#front = h("div", "page", this.#running, hero(info, this), catalogue(info));
    this.#desk = h("div", "desk", this.#brief.element, this.#pane.element);
    // Until it is shown, the address is not its to rewrite.
    this.element = h("div", { class: "play", hidden: true }, this.#front, this.#desk);
    this.#pane.element.addEventListener("click", () => {
      this.#brief.isWriting = false;
    });
    addEventListener("online", () => this.#line.state === "lost" && this.#line.open());
    this.#isRestoring = this.#session.id !== undefined;
    if (this.#isRestoring) this.#line.open();
    this.#render();
  }

  show(parameters: URLSearchParams): void {
    this.#linked = choiceIn(parameters);
    this.#screen.fit();
    if (!this.#isRestoring) this.#followLink();
  }

  start(choice: Choice): void {
    this.#order({ choice });
  }

  offer(choice: Choice): void {
    const dialog = askSetup(this.info, choice, this.#warnings(), (chosen) => this.start(chosen));
    dialog.addEventListener("close", () => this.#syncAddress());
  }

  offerSurprise(): void {
    askSurprise(this.info, this.#warnings(), (level) => this.#order({ surprise: { level } }));
  }

  submit(noFault: boolean, answer?: string): void {
    if (this.#line.state !== "open") toast("The connection is lost, so nothing was handed in.");
    this.#line.send({ type: "submit", noFault, answer });
  }

  leave(): void {
    this.#line.send({ type: "leave" });
    this.#letGo();
    this.#render();
    this.#listRunning(this.#running);
    this.#front.querySelector<HTMLElement>(".hero button")?.focus();
  }

  showSolution(incident: Incident): void {
    this.openReview(solutionOf(titleOf(this.info, incident.task), exactly(this.info, choiceOf(incident))));
  }

  get #address(): string {
    const incident = "briefing" in this.#standing && this.#standing.incident;
    const choice = incident ? choiceOf(incident) : this.#wish?.order.choice;
    return choice ? addressOfChoice(choice) : addressOf("play");
  }

  #order(order: Order): void {
    // Without its line, this tab cannot know what another has started in the session since.
    if (this.#line.state !== "open") this.#letGo();
    clearTimeout(this.#retry);
    this.#wish = { order, isSent: false };
    this.#standing = { phase: "starting" };
    this.#screen.obey({ type: "blank" });
    this.#screen.obey({ type: "live" });
    this.#render();
    if (this.#line.state === "open") this.#sendWish();
    else this.#line.open();
  }

  /** Of the session, whose machine stays. */
  #letGo(): void {
    clearTimeout(this.#retry);
    if (this.#line.state === "open") this.#session.markRunning(false);
    this.#line.close();
    this.#session.id = undefined;
    [this.#wish, this.#standing, this.#isRestoring] = [undefined, { phase: "empty" }, false];
  }

  /** What a start would cost, and the way back to a machine that is running already. */
  #warnings(): Child {
    const { phase } = this.#standing;
    if (phase === "graded") return notice("note", "The verdict is not kept.");
    if (phase === "playing" && this.#line.state === "open")
      return notice("fair", "This discards the machine that you are working on.");
    return this.#listRunning(h("div"));
  }

  #listRunning(place: HTMLElement): HTMLElement {
    place.className = "running";
    void runningMachines().then((machines) => {
      const notices = machines.map(({ id, incident }) => {
        const text = h("span", {}, "You have a machine running: ", h("b", {}, titleOf(this.info, incident?.task)));
        return notice(
          "note",
          text,
          button("Go back to it", () => this.#resume(id)),
        );
      });
      fill(place, notices);
    });
    return place;
  }

  #resume(id: string): void {
    for (const dialog of document.querySelectorAll("dialog")) dialog.close();
    this.#letGo();
    [this.#session.id, this.#isRestoring] = [id, true];
    this.#line.open();
  }

  #followLink(): void {
    const linked = this.#linked;
    this.#linked = undefined;
    if (this.element.hidden) return;
    if (!this.#front.hidden) this.#listRunning(this.#running);
    if (!linked || addressOfChoice(linked) === this.#address) rewriteAddress(this.#address);
    else this.offer(linked);
  }

  #syncAddress(): void {
    if (!this.element.hidden && !this.#isRestoring && !document.querySelector("dialog[open]"))
      rewriteAddress(this.#address);
  }

  #sendWish(): void {
    if (!this.#wish) return;
    [this.#wish.isSent, this.#isRestoring] = [true, false];
    this.#screen.fit();
    const { choice, surprise } = this.#wish.order;
    this.#line.send({ type: "start", reset: { ...choice }, surprise, size: this.#screen.size });
  }

  #hear(event: PlayEvent | Uint8Array): void {
    if (event instanceof Uint8Array) this.#screen.print(event);
    else if (event.type === "standing" && this.#predatesWish(event.standing)) this.#sendWish();
    else if (event.type === "standing") this.#stand(event.standing);
    else if (event.type === "idle") this.#idle.secondsLeft = event.secondsLeft;
    else if (event.type === "refused") this.#brief.refuse(event.message);
    else if (event.type === "error") this.#hearError(event.error);
    else if (event.type !== "pong") this.#screen.obey(event);
  }

  #hearError(error: WireError): void {
    if (this.#standing.phase === "starting") this.#stand({ phase: "empty", error });
    else toast(error.message);
  }

  /** A new socket first says how things stood before it was asked for anything. */
  #predatesWish(told: Standing): boolean {
    return this.#wish !== undefined && (!this.#wish.isSent || (told.phase === "empty" && !told.error));
  }

  #stand(told: Standing): void {
    const [before, wasRestoring] = [this.#standing, this.#isRestoring];
    this.#isRestoring = false;
    const error = told.phase === "empty" ? told.error : undefined;
    if (told.phase === "empty" && "briefing" in before) {
      if (before.phase === "playing" || before.phase === "grading")
        this.#standing = { ...before, phase: "lost", error: GONE };
    } else this.#standing = told;
    if ("briefing" in told) this.#wish = undefined;
    if (error?.code === "CAPACITY_REACHED")
      this.#retry = window.setTimeout(() => this.#orderAgain(), RETRY_WHEN_FULL_MS);
    this.#session.markRunning(told.phase === "starting" || told.phase === "playing" || told.phase === "grading");
    this.#render();
    if (wasRestoring) this.#followLink();
    if (told.phase === before.phase || this.element.hidden || document.querySelector("dialog[open]")) return;
    if (told.phase === "playing") this.#pane.focus();
    if (told.phase === "graded") this.#brief.focusVerdict();
  }

  #orderAgain(): void {
    if (this.#wish) this.#order(this.#wish.order);
  }

  #onLine(state: LineState): void {
    if (state === "closed" && this.#isRestoring) this.#stand({ phase: "empty" });
    else this.#render();
  }

  #render(): void {
    const { info } = this;
    const [standing, order, isConnected] = [this.#standing, this.#wish?.order, this.#line.state === "open"];
    const hasDesk = standing.phase !== "empty" || order !== undefined || this.#isRestoring;
    [this.#front.hidden, this.#desk.hidden] = [hasDesk, !hasDesk];
    this.#desk.dataset.phase = standing.phase;
    if ("briefing" in standing) this.#brief.update(standing, isConnected);
    else this.#brief.wait(order && titleOf(info, order.choice?.task));
    const task = "briefing" in standing ? standing.incident?.task : undefined;
    const situation = situationOf({
      ...{ standing, line: this.#line.state, isRestoring: this.#isRestoring, isEmulated: info.sandbox === "vm" },
      isSite: Boolean(order?.surprise?.level ?? info.tasks.find(({ id }) => id === order?.choice?.task)?.level),
      reconnect: () => this.#line.open(),
      retry: () => this.#orderAgain(),
    });
    this.#pane.update(standing, isConnected, task && hasRecords(info, task) ? task : undefined, situation);
    this.#idle.isPlaying = isConnected && standing.phase === "playing";
    this.#syncAddress();
  }
}
