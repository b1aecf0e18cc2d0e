// What the best diagnosis that never changes earns. It needs no machine, and is the same on every host.
import { bestFixedAnswer, type Policy } from "../src/check/blind.ts";
import { TASKS } from "../src/tasks/catalogue/built-in.ts";
import type { Task } from "../src/tasks/incident/task.ts";
import { table } from "./figures.ts";

const POLICIES: readonly Policy[] = ["blind", "looking", "pasting", "reciting"];
const SEEDS = { forOneFamily: 40, forAll: 5 };

function scoresOn(tasks: readonly Task[], seeds: number): number[] {
  const incidents = tasks.flatMap((task) => Array.from({ length: seeds }, (_, seed) => task.incident(seed)));
  return POLICIES.map((policy) => bestFixedAnswer(incidents, policy).score);
}

export function benchGuesses(): void {
  const families = TASKS.suite("full");
  const byFamily = families.map((task) => [task.info.id, scoresOn([task], SEEDS.forOneFamily)] as const);
  const over = (sum: (scores: number[]) => number): number[] =>
    POLICIES.map((_, at) => sum(byFamily.map(([, scores]) => scores[at] ?? 0)));
  const rows = [
    ...byFamily,
    ["mean of the families", over((scores) => scores.reduce((sum, score) => sum + score) / scores.length)] as const,
    ["highest family", over((scores) => Math.max(...scores))] as const,
    ["one answer for all", scoresOn(families, SEEDS.forAll)] as const,
  ].map(([label, scores]) => [label, ...scores.map((score) => score.toFixed(2))]);
  console.log(`${table(["A fixed diagnosis", ...POLICIES], rows)}\n`);
}
