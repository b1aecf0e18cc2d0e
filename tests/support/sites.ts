import { RemoteEnv } from "../../src/client/remote-env.ts";
import { TASKS } from "../../src/tasks/catalogue/built-in.ts";

/** A row of a site, and the commands that repair it. */
export function siteWithRepair(task: string, seed: number) {
  return { row: { task, seed }, repair: TASKS.get(task).incident(seed).solutions[0].commands };
}

export async function rewardForRepair(url: string, task: string, seed: number): Promise<number | null> {
  const { row, repair } = siteWithRepair(task, seed);
  const env = new RemoteEnv(url, { resetRetries: 0 });
  try {
    await env.reset(row);
    for (const command of repair) await env.step({ command });
    return (await env.step({ command: "submit" })).reward;
  } finally {
    await env.close();
  }
}
