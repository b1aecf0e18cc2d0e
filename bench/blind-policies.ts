// What policies that never look earn on site-3.
import pLimit from "p-limit";
import { playTrial } from "../src/check/play.ts";
import { on, type Trial } from "../src/check/trial.ts";
import { openSandbox } from "../src/sandbox/backends/open.ts";
import { TASKS } from "../src/tasks/catalogue/built-in.ts";
import { insideOf } from "../src/tasks/incident/incident.ts";
import { CHECKOUT } from "../src/tasks/site/repository.ts";
import { sum, table } from "./figures.ts";

const [FIRST_SEED, SEEDS, AT_ONCE, MOST_TRIES] = [1000, 40, 6, 5];

const HOSTS = "$(awk '/^Host [^*]/ { print $2 }' ~/.ssh/config)";
const UNITS = `systemctl list-units -t service --state running,failed --plain --no-legend | cut -d" " -f1 | grep -Ev "^(ssh|systemd-|dbus)"`;
const RESTART = `systemctl daemon-reload; units=$(${UNITS}); systemctl reset-failed; systemctl restart $units`;
const revert = (which: string): string =>
  `cd ${CHECKOUT}; git revert --no-edit $(git log --format=%h ${which}); git push -q; rollout`;

const POLICIES = {
  "Restart every service": `for host in ${HOSTS}; do ssh $host '${RESTART}' & done; wait`,
  "Reboot every host": "reboot",
  "Converge every host": "rollout",
  "Revert the last 3 commits": revert("-3"),
  "Revert the last 6": revert("-6"),
  "Revert all of the window's": revert("--since=yesterday"),
};

export async function benchBlindPolicies(): Promise<void> {
  const sandbox = await openSandbox({ sandbox: "native" });
  const task = TASKS.get("site-3");
  const scoreOf = async (name: string, command: string, seed: number, tries = 1): Promise<number> => {
    const trial: Trial = { name, commands: [command], fault: () => undefined };
    const played = command === "reboot" ? on(insideOf(task.incident(seed)), trial) : trial;
    const { fault, transcript } = await playTrial(sandbox, task, seed, played);
    // Grading an outage can use up its time, and on a busy host that is an error and no score.
    if (fault?.includes("starved") && tries < MOST_TRIES) return scoreOf(name, command, seed, tries + 1);
    if (fault) throw new Error(`${name}, on seed ${seed}: ${fault}`);
    return transcript.at(-1)?.observation.score ?? 0;
  };
  const seeds = Array.from({ length: SEEDS }, (_, at) => FIRST_SEED + at);
  const rows: string[][] = [];
  try {
    await sandbox.prepareSystemd();
    for (const [name, command] of Object.entries(POLICIES)) {
      const scores = await pLimit(AT_ONCE).map(seeds, (seed) => scoreOf(name, command, seed));
      rows.push([name, (sum(scores) / SEEDS).toFixed(3), String(scores.filter((score) => score > 0).length)]);
    }
  } finally {
    await sandbox.close();
  }
  console.log(`${table(["On `site-3`", "Mean score", `Seeds paid, of ${SEEDS}`], rows)}\n`);
}
