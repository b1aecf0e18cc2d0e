import type { ReplayReplies } from "../../protocol/console.ts";
import type { WireError } from "../../protocol/errors.ts";
import type { Verdict } from "../../protocol/step.ts";
import { openSocket, ServerError } from "../server.ts";
import type { ReviewedStep, Subject } from "./subject.ts";

/** A solution is for watching, and would otherwise be over in a blink. */
const LEAST_SOLUTION_STEP_MS = 600;
/** A reference solution leaves its submits to whoever plays it. Nobody else's episode is given any. */
const MOST_CLOSING_SUBMITS = 3;

type Reply = { readonly data: unknown; readonly error?: WireError };

/** Asks one thing at a time of a machine that ends with the socket. */
class Conversation {
  readonly #socket = openSocket("web/replay");
  readonly #opened = new Promise((resolve) => this.#socket.addEventListener("open", resolve));
  #lastError: WireError | undefined;
  #onReply = (_reply: Reply): void => {};
  readonly #closed = new Promise<never>((_resolve, reject) => {
    this.#socket.onclose = () => reject(new ServerError(this.#lastError ?? { message: "The connection was lost." }));
  });

  constructor() {
    this.#closed.catch(() => {});
    this.#socket.onmessage = ({ data }) => {
      const reply: Reply = JSON.parse(data);
      this.#lastError = reply.error;
      this.#onReply(reply);
    };
  }

  async ask<Type extends keyof ReplayReplies>(type: Type, data?: unknown): Promise<ReplayReplies[Type]> {
    await Promise.race([this.#opened, this.#closed]);
    const replied = new Promise<Reply>((resolve) => {
      this.#onReply = resolve;
    });
    this.#socket.send(JSON.stringify({ type, data }));
    const reply = await Promise.race([replied, this.#closed]);
    if (reply.error) throw new ServerError(reply.error);
    return reply.data as ReplayReplies[Type];
  }

  close(): void {
    this.#socket.close();
  }
}

/** Plays the subject on a fresh machine and writes what it sees into it. Tells of each step as it starts and ends. */
export async function replay(subject: Subject, signal: AbortSignal, progressed: (at: number) => void): Promise<void> {
  const machine = new Conversation();
  signal.addEventListener("abort", () => machine.close());
  const play = async (step: ReviewedStep, at: number): Promise<void> => {
    progressed(at);
    const pause = new Promise((resolve) =>
      setTimeout(resolve, subject.kind === "solution" ? LEAST_SOLUTION_STEP_MS : 0),
    );
    const { observation, changes, done, debrief } = await machine.ask("step", step.action);
    [step.replayed, step.changes] = [observation, changes];
    if (done) [subject.replayed, subject.debrief] = [observation as Verdict, debrief];
    progressed(at);
    await pause;
  };
  try {
    const { briefing, state } = await machine.ask("reset", subject.reset);
    subject.ticket ??= briefing.ticket;
    subject.caveats = (["task_version", "image"] as const).flatMap((name) => {
      const was = subject.recordedOn?.[name] ?? state[name];
      return was === state[name] ? [] : `It was recorded with ${name} ${was}, and replayed with ${state[name]}.`;
    });
    if (subject.kind === "solution") subject.steps = (await machine.ask("solution")).map((action) => ({ action }));
    for (const [at, step] of subject.steps.entries()) if (step.action && !subject.replayed) await play(step, at);
    for (let tries = 0; subject.kind === "solution" && !subject.replayed && tries < MOST_CLOSING_SUBMITS; tries++) {
      const submit = { action: { command: "submit" } };
      await play(submit, subject.steps.push(submit) - 1);
    }
    subject.isReplayed = true;
  } finally {
    machine.close();
  }
}
