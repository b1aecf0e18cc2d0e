import pLimit from "p-limit";
import type { WebSocket } from "ws";
import { planEpisode } from "../../episode/plan.ts";
import { type Handed, handIn } from "../../episode/terminal/hand-in.ts";
import { plain } from "../../eval/plain-text.ts";
import type { Game, Incident, PlayEvent, PlayRequest, ScreenSize, Standing } from "../../protocol/console.ts";
import { GymError, invalid, messageOf } from "../../protocol/errors.ts";
import { MOST_STEPS } from "../../protocol/limits.ts";
import { rulesForPerson } from "../../protocol/person.ts";
import { type Action, Briefing, SUBMIT_NO_FAULT, submitWith } from "../../protocol/step.ts";
import type { Context } from "../context.ts";
import { asGymError } from "../failures.ts";
import { DRAINING } from "../sessions/capacity.ts";
import type { Session } from "../sessions/session.ts";
import { Station } from "./station.ts";
import { drawSurprise } from "./surprise.ts";

/** A page is told how long it may idle at most this often. */
const IDLE_NOTICE_MS = 1000;

const NOT_UNDER_WAY = new GymError("EXECUTION_ERROR", "No episode is under way.");

/** A person's episode. It outlives any one page, and ends with its session. */
export class Seat {
  /** On the machine where an agent's shell would be. Its page hears how things stand. */
  readonly #main = this.#station();
  /** By host, on a site. */
  readonly #others = new Map<string, Station>();
  readonly #submits = pLimit(1);
  #standing: Standing = { phase: "empty" };
  /** Kept from the page while it is a surprise. */
  #incident: Incident | undefined;
  #idleToldAt = 0;

  constructor(
    private readonly session: Session,
    private readonly context: Context,
  ) {
    session.closed.addEventListener("abort", () => this.#lose(session.closed.reason));
    session.onReclaimed = (reason) => this.#lose(reason);
  }

  get standing(): Standing {
    return this.#standing;
  }

  /** Gives the socket the main terminal, or that of another host. */
  attach(socket: WebSocket, host?: string): Station {
    const station = host === undefined ? this.#main : this.#stationOn(host);
    station.display.attach(socket);
    if (station === this.#main) this.#stand(this.#standing);
    else if (this.#standing.phase === "playing") void station.logIn();
    return station;
  }

  type(station: Station, keys: Buffer): void {
    if (!station.type(keys, this.context.gym.rules.limits.max_command_bytes)) return;
    this.session.touch();
    if (performance.now() - this.#idleToldAt > IDLE_NOTICE_MS) this.#tellIdle();
  }

  obey(station: Station, request: PlayRequest): void {
    switch (request.type) {
      case "start":
        this.#begin(request);
        break;
      case "resize":
        station.resize(request.size);
        break;
      case "drawn":
        station.display.drawn(request.bytes);
        break;
      case "ping":
        station.display.tell({ type: "pong" });
        break;
      case "submit":
        if (this.#standing.phase !== "playing") throw NOT_UNDER_WAY;
        if (this.#submits.pendingCount > 0) throw new GymError("EXECUTION_ERROR", "A submit is waiting already.");
        void this.#submitForPage(request.noFault ? SUBMIT_NO_FAULT : submitWith(request.answer));
        break;
      case "stay":
        this.session.touch();
        this.#tellIdle();
        break;
      case "leave":
        this.#stand({ phase: "empty" });
        void this.session.close();
    }
  }

  #station(firstLine?: string): Station {
    const submit = async (command: string): Promise<string> => {
      const handed = await this.#submit(command);
      return handed && !handed.verdict ? plain(handed.message) : "";
    };
    const open = (size: ScreenSize) => this.session.openTerminal(size);
    return new Station({ open, submit, firstLine }, (error) => this.#fail(error));
  }

  /** It goes there by ssh, as an agent must, so it gets no further than one would. */
  #stationOn(host: string): Station {
    const hosts = "briefing" in this.#standing ? this.#standing.map?.hosts.slice(1) : undefined;
    if (!hosts?.some(({ name }) => name === host)) throw invalid("host", "this episode has no such other host");
    let station = this.#others.get(host);
    if (!station) {
      station = this.#station(`ssh ${host}`);
      station.resize(this.#main.size);
      station.display.clear(station.size);
      this.#others.set(host, station);
    }
    return station;
  }

  #begin({ reset, surprise, size }: Extract<PlayRequest, { type: "start" }>): void {
    const { phase } = this.#standing;
    if (phase === "starting" || phase === "grading")
      throw new GymError("EXECUTION_ERROR", `The machine is still ${phase}.`);
    const { gym, capacity } = this.context;
    try {
      const chosen = surprise ? { task: drawSurprise(gym.rules.scenarios.all, capacity.slots, surprise.level) } : reset;
      // A person's only steps are submits.
      const request = { ...chosen, max_steps: MOST_STEPS };
      if (phase === "playing") {
        if (capacity.isDraining) throw DRAINING;
        planEpisode(request, gym.rules);
      }
      this.#main.resize(size);
      void this.#start(request, surprise !== undefined);
    } catch (error) {
      // A start that is refused must leave the machine, its shell and its screen as they are.
      if (phase === "playing") {
        this.#main.display.redraw();
        this.#stand(this.#standing);
      }
      throw error;
    }
  }

  async #start(reset: object, isBlind: boolean): Promise<void> {
    this.#stand({ phase: "starting" });
    await this.#logOut();
    for (const { display } of this.#others.values()) display.hangUp();
    this.#others.clear();
    try {
      this.session.purpose = isBlind ? "surprise" : undefined;
      const { observation } = await this.session.reset(reset);
      const { task_name: task, seed, options } = await this.session.state();
      if (task === null || seed === null || !options) throw new Error("A reset left no episode.");
      this.#incident = { task, seed, options };
      const briefing = Briefing.parse(observation);
      const game: Game = {
        incident: isBlind ? undefined : this.#incident,
        briefing: { ticket: briefing.ticket, rules: rulesForPerson(briefing.system_prompt) },
        map: await this.session.map(),
        stages: options.stages ?? ["mitigation"],
      };
      this.#main.display.clear(this.#main.size);
      await this.#main.logIn();
      if (this.#standing.phase === "starting") this.#stand({ ...game, phase: "playing" });
    } catch (error) {
      this.#stand({ phase: "empty", error: asGymError(error, this.context.log).toWire() });
    }
  }

  async #submitForPage(command: string): Promise<void> {
    const handed = await this.#submit(command);
    if (handed && !handed.verdict && handed.isRefused) this.#tell({ type: "refused", message: handed.message });
  }

  /** Never rejects, and gives nothing if the episode is over or was lost. */
  #submit(command: string): Promise<Handed | undefined> {
    return this.#submits(async () => {
      const game = this.#standing;
      if (game.phase !== "playing") return undefined;
      let expected: Standing = game;
      const logOut = (): Promise<void> => {
        if (this.#standing !== game) throw NOT_UNDER_WAY;
        expected = { ...game, phase: "grading" };
        this.#stand(expected);
        return this.#logOut();
      };
      const preview = (command: string) => this.session.preview(command);
      // Another machine may have been started meanwhile.
      const step = (action: Action) =>
        this.#standing === expected ? this.session.step(action) : Promise.reject(NOT_UNDER_WAY);
      try {
        const handed = await handIn({ preview, step }, command, logOut);
        const debrief = handed.verdict && (await this.session.debrief());
        if (this.#standing !== expected) return undefined;
        if (handed.verdict) this.#stand({ ...game, incident: this.#incident, phase: "graded", ...handed, debrief });
        else if (expected !== game || !handed.isRefused) await this.#playOn(game, handed.isRefused);
        return handed;
      } catch (error) {
        if (this.#standing === expected) this.#lose(asGymError(error, this.context.log));
        return undefined;
      }
    });
  }

  /** After a diagnosis was locked, or one was spoilt between its preview and its step. */
  async #playOn(game: Game, isRefused: boolean): Promise<void> {
    this.#stand({ ...game, phase: "playing", isLocked: game.isLocked || !isRefused });
    await Promise.all(this.#stations.map((station) => station.logIn()));
  }

  get #stations(): Station[] {
    return [this.#main, ...this.#others.values()];
  }

  async #logOut(): Promise<void> {
    await Promise.all(this.#stations.map((station) => station.logOut()));
  }

  /** Without a terminal the machine is of no use, so it is freed. */
  #fail(error: unknown): void {
    const reason = new GymError("EPISODE_LOST", `The episode was lost, and has no score: ${messageOf(error)}`);
    this.context.log(reason.message);
    void this.session.close(reason);
  }

  #lose(reason: GymError): void {
    void this.#logOut();
    const [standing, error] = [this.#standing, reason.toWire()];
    if (standing.phase === "starting") this.#stand({ phase: "empty", error });
    if (standing.phase === "playing" || standing.phase === "grading")
      this.#stand({ ...standing, incident: this.#incident, phase: "lost", error });
  }

  #stand(standing: Standing): void {
    this.#standing = standing;
    this.#tell({ type: "standing", standing });
    if (standing.phase === "playing") this.#tellIdle();
  }

  #tell(event: PlayEvent): void {
    this.#main.display.tell(event);
  }

  #tellIdle(): void {
    this.#idleToldAt = performance.now();
    const idleS = (performance.now() - this.session.lastUsed) / 1000;
    this.#tell({ type: "idle", secondsLeft: this.context.gym.rules.limits.idle_timeout_s - idleS });
  }
}
