import { setImmediate as nextTurn } from "node:timers/promises";
import { type Guard, type Look, Unmet } from "../graders/criteria.ts";
import { MachineFailure } from "../sandbox/failures.ts";
import { within } from "../sandbox/waiting.ts";
import type { Garbling } from "./garblings.ts";
import { LoopMeter } from "./loop-meter.ts";
import { type Call, tapped } from "./tap.ts";

/** What a criterion asked of a machine in one run, and was told. */
export interface Tape {
  readonly answers: Map<string, Promise<unknown>[]>;
  /** A sample of each thing that it read. */
  readonly sources: Map<string, Buffer>;
  readonly holds: boolean;
}

export interface Rerun {
  /** What it threw, if that would not have been a score. */
  readonly error?: unknown;
  readonly heldMs: number;
  readonly wasReached: boolean;
  /** The tape did not suffice to get that far. */
  readonly wasLive: boolean;
}

const LONGEST_RUN_MS = 15_000;
/** A parser acts on what it has read at once. Whatever is still going after both of these is only waiting. */
const AFTERMATH = { calls: 3, ms: 40 };
const OVER = new MachineFailure("the trial is over");

const isVerdict = (error: unknown): boolean => error instanceof Unmet || error instanceof MachineFailure;

export async function record(criterion: Guard, look: Look): Promise<Tape> {
  const [answers, sources]: [Tape["answers"], Tape["sources"]] = [new Map(), new Map()];
  const listen = async <T>({ key, source, ask }: Call<T>): Promise<T> => {
    const answer = ask();
    answers.set(key, [...(answers.get(key) ?? []), answer]);
    const bytes = source?.bytesOf(await answer);
    if (source && bytes) sources.set(source.name, bytes);
    return answer;
  };
  try {
    await criterion.test(tapped(look, listen));
    return { answers, sources, holds: true };
  } catch (error) {
    if (!isVerdict(error)) throw error;
    return { answers, sources, holds: false };
  }
}

/**
 * Runs a criterion again with one source garbled, so that no other's failure hides its parser. The tape answers for
 * speed, but whatever is new goes to the machine, so a bad number does reach a real probe.
 */
export async function rerun(criterion: Guard, look: Look, tape: Tape, name: string, how: Garbling): Promise<Rerun> {
  const meter = new LoopMeter();
  const asked = new Map<string, number>();
  let [isLive, isOver, callsSince] = [false, false, 0];
  let reached: { at: number; wasLive: boolean } | undefined;
  let last: { valid: Buffer; garbled: Buffer } | undefined;
  let cutShort = (): void => {};

  const answerTo = async <T>({ key, acts, ask }: Call<T>): Promise<T> => {
    const [taped, times] = [isLive ? undefined : tape.answers.get(key), asked.get(key) ?? 0];
    asked.set(key, times + 1);
    isLive ||= acts && !taped;
    if (!taped) return ask();
    await nextTurn();
    return (taped[times] ?? taped.at(-1)) as Promise<T>;
  };
  const listen = async <T>(call: Call<T>): Promise<T> => {
    if (reached && ++callsSince > AFTERMATH.calls && performance.now() - reached.at > AFTERMATH.ms) cutShort();
    if (isOver) throw OVER;
    const [answer, { source }] = [await answerTo(call), call];
    const valid = source?.name === name && source.bytesOf(answer);
    if (!valid || isOver) return answer;
    if (!last?.valid.equals(valid)) last = { valid, garbled: meter.excuse(() => garble(valid, how, source.mostBytes)) };
    reached ??= { at: performance.now(), wasLive: isLive };
    return source.withBytes(answer, last.garbled);
  };

  let error: unknown;
  const ended = new Promise<void>((resolve, reject) => {
    cutShort = resolve;
    criterion.test(tapped(look, listen)).then(resolve, reject);
  });
  await within(LONGEST_RUN_MS * look.slowness, ended).catch((thrown: unknown) => {
    if (!isVerdict(thrown)) error = thrown;
  });
  // One of several parallel parts may have failed before the garbled one had its turn.
  await nextTurn();
  isOver = true;
  return { error, heldMs: meter.stop(), wasReached: reached !== undefined, wasLive: reached?.wasLive ?? isLive };
}

export function garble(valid: Buffer, { spoil }: Garbling, mostBytes: number): Buffer {
  const room = Math.max(0, mostBytes - 1 - valid.length);
  return Buffer.from(spoil(valid.toString("latin1"), room), "latin1").subarray(0, mostBytes);
}
