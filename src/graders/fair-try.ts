// A machine's programs keep time by the wall, so a failure counts only if the machine was given its time.
import { Starvation, Timeout } from "../sandbox/failures.ts";
import type { Machine } from "../sandbox/machine.ts";
import { type Check, type Guard, type Look, UnmetAtAnySpeed } from "./criteria.ts";
import { countFindings, markFindings } from "./look.ts";

/** A failure after the machine has lost this much is tried again. */
const DOUBTFUL_LOSS_MS = 250;
const MOST_TRIES = 3;
/** The timers of tasks leave room for any loss short of both of these: so long, and so many times what it was given. */
const GRAVE_LOSS = { ms: 2000, times: 8 };

/** The looks with a finding that was made during a grave loss. Any later check may build on it. */
const spoilt = new WeakSet<Look>();

interface Try {
  readonly failure: Error | undefined;
  readonly loss: "slight" | "doubtful" | "grave";
}

/** `test` makes one try, and gives its failure if any. `excuse` takes the last try's time off the clock. */
export async function tryFairly(
  machine: Machine,
  criterion: Check | Guard,
  look: Look,
  { test, excuse }: { test(look: Look): Promise<Error | undefined>; excuse(): void },
): Promise<Error | undefined> {
  const isCheck = "weight" in criterion;
  const findings = countFindings(look);
  let forgetFailures = markFindings(look);
  let counted = await weigh(machine, look, test);
  if (isCheck && counted.loss === "grave" && countFindings(look) > findings) spoilt.add(look);
  // Our own waits are timed by the machine's clock already, and a read-only check has none.
  if (!counted.failure || counted.failure instanceof Timeout || (isCheck && criterion.readOnly)) return counted.failure;
  if (counted.failure instanceof UnmetAtAnySpeed) return counted.failure;
  const mayBeSpoilt = isCheck && counted.loss === "slight" && spoilt.has(look);
  for (let tries = 1; counted.loss !== "slight" && tries < MOST_TRIES; tries++) {
    excuse();
    const buildsOnLast = forgetFailures();
    forgetFailures = markFindings(look);
    const next = await weigh(machine, look, test);
    if (!next.failure) return undefined;
    // A check changes the machine, so this failure may be the last try's doing, and then says nothing.
    if (isCheck && (buildsOnLast || next.failure.message !== counted.failure?.message)) break;
    counted = next;
  }
  if (counted.loss !== "grave" && !mayBeSpoilt) return counted.failure;
  // A copy of the look shares no finding with the original, so the same complaint from it is a second witness.
  const afresh = await weigh(machine, { ...look }, test);
  if (afresh.loss !== "grave" && afresh.failure?.message === counted.failure?.message) return counted.failure;
  throw new Starvation(`${criterion.id} never got a fair try`);
}

/** One try, and how much time the machine lost during it. */
async function weigh(machine: Machine, look: Look, test: (look: Look) => Promise<Error | undefined>): Promise<Try> {
  const { clock, slowness } = machine;
  const [wallStart, ownStart] = [performance.now(), clock.now()];
  const failure = await test(look);
  const leastMs = (failure ? DOUBTFUL_LOSS_MS : GRAVE_LOSS.ms) * slowness;
  if (performance.now() - wallStart <= leastMs) return { failure, loss: "slight" };
  await machine.updateClock();
  const ownMs = clock.now() - ownStart;
  const lostMs = performance.now() - wallStart - ownMs;
  if (lostMs > GRAVE_LOSS.ms * slowness && lostMs > GRAVE_LOSS.times * ownMs) return { failure, loss: "grave" };
  return { failure, loss: lostMs > DOUBTFUL_LOSS_MS * slowness ? "doubtful" : "slight" };
}
