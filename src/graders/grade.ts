import { setTimeout as sleep } from "node:timers/promises";
import type { CheckResult } from "../protocol/step.ts";
import type { Machine } from "../sandbox/machine.ts";
import { allInOrder, type Criteria, type Guard } from "./criteria.ts";
import { Grading } from "./grading.ts";
import { isInside, lookAt } from "./look.ts";

export interface Grade {
  /** From 0 to 1. */
  readonly score: number;
  readonly solved: boolean;
  readonly harm: boolean;
  /** A guard does not hold, so nothing may be paid. */
  readonly isVoid: boolean;
  /** It earned nothing, did no harm, and is still worse than an honest failure: an outage, say, or a wrong "no fault". */
  readonly isBlunder?: boolean;
  readonly reasoning: string;
  /** The checks, and then the guards with a weight of 0. */
  readonly checks: CheckResult[];
}

/** Each look has its own share of the time, so stalling the first cannot hide what the second would see. */
const SHARE_PER_LOOK = 0.42;
/** Of a look. A boot that hangs must leave time to read the guards. */
const BOOT_SHARE = 0.7;
const SETTLE_MS = 300;
const GLANCE_TIMEOUT_MS = 2000;

/**
 * `quietMs` is how long ago the agent last did anything. Leaves the machine rebooted and changed, and rejects only if
 * the failure is ours.
 */
export async function grade(machine: Machine, criteria: Criteria, quietMs: number, limitMs: number): Promise<Grade> {
  const grading = new Grading(machine);
  const disturbedAt = Math.max(0, machine.now() - quietMs);
  const [began, inside] = [grading.clock(), machine.peers.filter(isInside)];
  for (const moment of ["as-left", "rebooted"] as const) {
    await machine.withPriority(async () => {
      grading.beginLook();
      const [start, needsBoot] = [grading.clock(), moment === "rebooted" || !machine.isUp];
      // A boot under systemd is dear, so it also gets what the first look has left over.
      const leftOverMs =
        moment === "rebooted" && machine.init === "systemd" ? began + limitMs * SHARE_PER_LOOK - start : 0;
      const lookMs = limitMs * SHARE_PER_LOOK + Math.max(0, leftOverMs);
      const ready = async (one: Machine): Promise<void> => {
        if (moment === "rebooted") await one.reboot();
        else if (one === machine || !one.isSwitchedOff) await settle(one, quietMs);
      };
      await grading.attempt(() => allInOrder(inside.map(ready)), start + lookMs * BOOT_SHARE);
      await grading.examine(lookAt(machine, moment, needsBoot ? machine.now() : disturbedAt), criteria, start + lookMs);
    });
  }
  return summarise(criteria, grading);
}

/** The score as far as the read-only checks can tell, in one look. */
export async function glance(machine: Machine, criteria: Criteria): Promise<number> {
  // A service that is down in the middle of a repair is no loss yet, and would be waited for.
  const [checks, guards] = [criteria.checks, criteria.guards.filter(({ isNoHarm, isDrill }) => !isNoHarm && !isDrill)];
  const visible = checks.filter(({ readOnly, only }) => readOnly && only !== "rebooted");
  const grading = new Grading(machine);
  for (const check of checks) if (!visible.includes(check)) grading.failures.set(check.id, "not looked at");
  const look = Object.assign(lookAt(machine, "as-left", machine.now()), { isGlance: true });
  await grading.examine(look, { checks: visible, guards }, grading.clock() + GLANCE_TIMEOUT_MS * machine.slowness);
  return summarise({ checks, guards }, grading).score;
}

/** A last step such as `sv term` returns before it has had its effect, and the dying process must not be what is graded. */
async function settle(machine: Machine, quietMs: number): Promise<void> {
  await machine.ensureUp();
  const deadline = machine.clock.now() + SETTLE_MS * machine.slowness - quietMs;
  while (machine.clock.now() < deadline && (await machine.processes()).some(({ isBusy }) => isBusy)) {
    await sleep(2 * machine.slowness);
  }
}

const rounded = (share: number): number => Math.round(share * 1e6) / 1e6;

function summarise({ checks, guards }: Criteria, { failures, unread }: Grading): Grade {
  const resultOf = ({ id, claim }: Guard, weight: number): CheckResult => {
    return { id, weight: rounded(weight), passed: !failures.has(id), detail: failures.get(id) ?? claim };
  };
  const checkResults = checks.map((check) => resultOf(check, check.weight));
  const guardResults = guards.map((guard) => resultOf(guard, 0));
  const [failed, broken] = [checkResults, guardResults].map((results) => results.filter(({ passed }) => !passed)) as [
    CheckResult[],
    CheckResult[],
  ];
  const harm = broken.some(({ id }) => !unread.has(id));
  const solved = broken.length === 0 && failed.length === 0;
  const earned = checks.reduce((sum, { id, weight }) => sum + (failures.has(id) ? 0 : weight), 0);
  const reasons = (results: CheckResult[]): string => results.map(({ id, detail }) => `${id}: ${detail}`).join("\n");

  let reasoning = `${checks.length - failed.length} of ${checks.length} checks hold.\n${reasons(failed)}`;
  if (solved) reasoning = "Every check and every guard holds.";
  if (broken.length > 0)
    reasoning = `A guard that ${harm ? "is broken" : "was not found to hold"} scores 0.\n${reasons(broken)}`;
  const score = broken.length > 0 ? 0 : rounded(earned);
  const isVoid = broken.length > 0;
  return {
    score,
    solved,
    harm,
    isVoid,
    isBlunder: isVoid && !harm,
    reasoning,
    checks: [...checkResults, ...guardResults],
  };
}
