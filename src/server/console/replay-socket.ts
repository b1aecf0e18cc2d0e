import type { WebSocket } from "ws";
import type { Agent } from "../../inference/agent.ts";
import { type FileChanges, type ReplayReplies, ReplayRequest } from "../../protocol/console.ts";
import { GymError, parse } from "../../protocol/errors.ts";
import { Action, Briefing, isSubmit, type Observation } from "../../protocol/step.ts";
import type { Client } from "../client.ts";
import type { Context } from "../context.ts";
import { asGymError, parseJson } from "../failures.ts";
import { converse, ownSession, refuse } from "../routes/sockets.ts";
import type { Session } from "../sessions/session.ts";
import { Survey } from "./survey.ts";

/** `/web/replay`: like `/ws`, but each step also says which files it changed. */
export function serveReplaySocket(socket: WebSocket, client: Client, context: Context): void {
  const failure = (error: unknown): unknown => ({ error: asGymError(error, context.log).toWire() });
  try {
    const session = ownSession(socket, client, context);
    session.purpose = "replay";
    const replay = new Replay(session, context.oracle);
    const answer = async (text: string): Promise<unknown> => {
      const { type, data } = parse(ReplayRequest, parseJson(text), "frame");
      return { data: await replay[type](data) };
    };
    converse(socket, session, ({ bytes }) => answer(bytes.toString()).catch(failure), context);
  } catch (error) {
    refuse(socket, failure(error));
  }
}

const NO_FILES = { files: [], gap: "This kind of task has no files to compare." };

class Replay {
  /** By host, which a single machine goes without. */
  #surveys = new Map<string | undefined, Survey>();
  #opening: (ReplayReplies["reset"] & { readonly observation: Observation }) | undefined;
  #stepsLeft = 0;

  constructor(
    private readonly session: Session,
    private readonly oracle: Agent | undefined,
  ) {}

  async reset(request: unknown): Promise<ReplayReplies["reset"]> {
    const { observation } = await this.session.reset(request);
    const [state, map] = [await this.session.state(), await this.session.map()];
    const briefing = Briefing.parse(observation);
    [this.#opening, this.#stepsLeft] = [{ briefing, state, observation }, observation.steps_left];
    this.#surveys.clear();
    for (const host of map?.hosts.map(({ name }) => name) ?? [undefined]) {
      const files = await this.session.files(host);
      if (files) this.#surveys.set(host, new Survey(files));
    }
    await this.#changes();
    return { briefing, state };
  }

  async step(request: unknown): Promise<ReplayReplies["step"]> {
    const action = parse(Action, request, "action");
    // Grading changes the machine and then destroys it, so the last look comes before it.
    const mayGrade = isSubmit(action.command) || this.#stepsLeft === 1;
    const before = mayGrade ? await this.#changes(true) : undefined;
    const result = await this.session.step(action);
    this.#stepsLeft = result.observation.steps_left;
    const changes = before ?? (await this.#changes());
    if (result.done) this.#surveys.clear();
    const reply = { ...result, debrief: await this.session.debrief() };
    if (!before || isSubmit(action.command)) return { ...reply, changes };
    return { ...reply, changes: { ...changes, gap: "Grading began at once, so this step's own changes are unseen." } };
  }

  async #changes(thorough = false): Promise<FileChanges> {
    if (this.#surveys.size === 0) return NO_FILES;
    const all: (FileChanges & { readonly host?: string })[] = [];
    // One at a time, so that each has its limit to itself.
    for (const [host, survey] of this.#surveys) all.push({ ...(await survey.changes(thorough)), host });
    const gaps = all.flatMap(({ host, gap }) => (gap ? (host ? `${host}: ${gap}` : gap) : []));
    return {
      files: all.flatMap(({ host, files }) => files.map((change) => ({ ...change, host }))),
      gap: gaps.join(" ") || undefined,
    };
  }

  async solution(): Promise<ReplayReplies["solution"]> {
    if (!this.oracle) throw new GymError("FORBIDDEN", "This server gives out no solutions. Serve with --spoilers.");
    const { task_name: task, task_version, seed, options } = this.#opening?.state ?? {};
    if (!this.#opening || task == null || task_version == null || seed == null) {
      throw new GymError("EXECUTION_ERROR", "There is no episode under way. Reset first.");
    }
    const { briefing, observation } = this.#opening;
    const moves = this.oracle.play({
      briefing,
      cwd: observation.cwd,
      incident: { task, task_version, seed },
      stages: options?.stages,
      usage: { model_calls: 0, prompt_tokens: 0, completion_tokens: 0, format_errors: 0 },
      notice() {},
    });
    // The oracle never looks at what a step printed.
    const actions: Action[] = [];
    for (let move = await moves.next(); !move.done; move = await moves.next(observation))
      actions.push(move.value.action);
    return actions;
  }
}
