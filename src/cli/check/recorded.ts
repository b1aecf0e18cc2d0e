import { plain } from "../../eval/plain-text.ts";
import type { RecordedTask } from "../../recorded/worlds.ts";

/** Prints a line for each world, and then what blind answers earn. */
export async function checkRecorded(tasks: readonly RecordedTask[]): Promise<void> {
  if (tasks.length === 0) return;
  const { proveWorld } = await import("../../check/recorded.ts");
  const worlds = [...new Set(tasks.map(({ world }) => world))];
  const count = worlds.flatMap(({ cuts }) => cuts).length;
  const means = new Map<string, number>();
  for (const world of worlds) {
    const own = tasks.filter((task) => task.world === world);
    const { problems, blind, questions } = await proveWorld(world, own);
    for (const problem of problems) console.log(plain(problem));
    const tally = `${own.length} tasks, ${questions} looks past a cut, ${problems.length} wrong`;
    console.log(`${problems.length > 0 ? "FAIL" : "ok  "}  world ${world.hash}: ${tally}`);
    if (problems.length > 0) process.exitCode = 1;
    for (const [rule, mean] of Object.entries(blind))
      means.set(rule, (means.get(rule) ?? 0) + (mean * world.cuts.length) / count);
  }
  console.log(`Blind answers, over the ${count} tasks of these worlds:`);
  for (const [rule, mean] of means) console.log(`  ${mean.toFixed(3)}  ${rule}`);
}
