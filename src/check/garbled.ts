import type { Check, Guard, Look } from "../graders/criteria.ts";
import { isInside, lookAt } from "../graders/look.ts";
import { messageOf } from "../protocol/errors.ts";
import { DEFAULT_LIMITS } from "../protocol/limits.ts";
import { HostFailure, isStarvation } from "../sandbox/failures.ts";
import type { Sandbox } from "../sandbox/machine.ts";
import { type Incident, machinesOf } from "../tasks/incident/incident.ts";
import { setUp } from "../tasks/incident/set-up.ts";
import { GARBLINGS } from "./garblings.ts";
import { type Finding, findingOf } from "./play.ts";
import { garble, record, rerun, type Tape } from "./rerun.ts";

const MOST_HELD_MS = 100;
const TRIES = 3;
const COMMAND_MS = 30_000;
const SAMPLE_BYTES = 4096;

/** Later checks run only once earlier ones pass, and some files are there only until the repair. */
export const GARBLED = { "garbled: untouched": false, "garbled: repaired": true };

/** Where bytes that a machine chooses would stall the server, or end in an error instead of a score. */
export async function flawsInParsers(sandbox: Sandbox, incident: Incident, isRepaired: boolean): Promise<Finding> {
  const machine = await setUp(sandbox, incident);
  const flaws: Finding[] = [];
  try {
    const shell = machine.openShell(DEFAULT_LIMITS.max_output_bytes);
    for (const command of isRepaired ? incident.solutions[0].commands : [])
      await shell.run(command, COMMAND_MS * sandbox.slowness);
    await machine.prioritise();
    const tried = new Set<string>();
    // There are over a hundred of these, which a guard only compares.
    const background = new Set(
      machinesOf(incident)
        .flatMap((one) => one.background)
        .map(({ path }) => path),
    );
    const failed = new Set<string>();
    for (const moment of ["as-left", "rebooted"] as const) {
      await Promise.all(
        machine.peers.filter(isInside).map((one) => (moment === "rebooted" ? one.reboot() : one.ensureUp())),
      );
      const look = lookAt(machine, moment, machine.now());
      for (const [criterion, tape] of await recordAll(incident, look, failed)) {
        const isGuard = incident.guards.includes(criterion);
        // A guard holds on both machines, so it reads much the same on both.
        if (!isRepaired && isGuard) continue;
        for (const source of tape.sources.keys()) {
          const place = `${criterion.id}, given ${source}`;
          if (tried.has(place)) continue;
          tried.add(place);
          const flaw = await flawIn(criterion, look, tape, source, isGuard && background.has(source));
          if (flaw) flaws.push({ ...flaw, fault: `${place} with ${flaw.fault}` });
        }
      }
    }
  } catch (error) {
    // A flaw may have cost the machine, and is then the better account of it.
    if (flaws.length === 0 || !(error instanceof HostFailure)) throw error;
  } finally {
    await machine.destroy();
  }
  const isDoubtful = flaws.some((flaw) => flaw.isDoubtful);
  return findingOf(
    flaws.map(({ fault = "" }) => fault),
    isDoubtful,
  );
}

/** In the grader's order, and all before any rerun can have changed the machine. */
async function recordAll({ guards, checks }: Incident, look: Look, failed: Set<string>): Promise<Map<Guard, Tape>> {
  const tapes = new Map<Guard, Tape>();
  const criteria: (Guard & Pick<Check, "needs">)[] = [...guards, ...checks];
  for (const criterion of criteria) {
    const { id, only = look.moment, needs = [] } = criterion;
    if (needs.some((need) => failed.has(need))) failed.add(id);
    if (only !== look.moment || failed.has(id)) continue;
    const tape = await record(criterion, look);
    if (!tape.holds) failed.add(id);
    tapes.set(criterion, tape);
  }
  return tapes;
}

async function flawIn(
  criterion: Guard,
  look: Look,
  tape: Tape,
  source: string,
  isBrief: boolean,
): Promise<Finding | undefined> {
  const sample = tape.sources.get(source)?.subarray(0, SAMPLE_BYTES) ?? Buffer.alloc(0);
  let isDear = isBrief;
  for (const how of GARBLINGS) {
    if ((isDear && !how.isEssential) || garble(sample, how, 4 * SAMPLE_BYTES).equals(sample)) continue;
    // The collector, the compiler or a neighbour may take one try's time, but not that of all.
    for (let attempt = 1; ; attempt++) {
      const { error, heldMs, wasReached, wasLive } = await rerun(criterion, look, tape, source, how);
      if (!wasReached) return undefined;
      const ending = `should end in a score, and ended in an error: ${messageOf(error).slice(0, 200)}`;
      if (error) return findingOf([`${how.name}, ${ending}`], isStarvation(error));
      isDear ||= wasLive;
      if (heldMs <= MOST_HELD_MS) break;
      // Other trials share the thread, so this counts only when it is found alone.
      if (attempt === TRIES) return findingOf([`${how.name}, held the event loop for ${heldMs} ms`], true);
    }
  }
  return undefined;
}
