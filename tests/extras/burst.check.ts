import { spawn } from "node:child_process";
import { availableParallelism } from "node:os";
import { expect, onTestFinished, test } from "vitest";
import { TASKS } from "../../src/tasks/catalogue/built-in.ts";
import { splitNamed } from "../../src/tasks/catalogue/split.ts";
import { SPLITS } from "../../src/tasks/catalogue/splits.ts";
import { openGym } from "../support/gym.ts";
import { Peer, ServeProcess } from "../support/server.ts";

const CLIENTS = Number(process.env.BURST_CLIENTS ?? 192);
const TIMEOUT_S = 900;
const TRAIN = splitNamed(SPLITS, "train");

test.each([
  ["idle", 0],
  ["busy", availableParallelism()],
])(
  `${CLIENTS} plain clients that reset together and submit together get no wrong verdict on an otherwise %s host`,
  { timeout: TIMEOUT_S * 1000 },
  async (_, loops) => {
    await (await openGym({ sandbox: "native" })).close();
    const server = await new ServeProcess(["--sandbox", "native"]).listening();
    for (let loop = 0; loop < loops; loop++) {
      const child = spawn("timeout", [String(TIMEOUT_S), "sh", "-c", "while :; do :; done"]);
      onTestFinished(() => void child.kill());
    }
    const errors: string[] = [];
    const wrong: string[] = [];
    let clients = await Promise.all(
      Array.from({ length: CLIENTS }, async (_, at) => {
        const row = TRAIN.row(Math.floor((at * TRAIN.size) / CLIENTS) + at);
        const { commands } = TASKS.get(row.task).incident(row.seed).solutions[0];
        const isFalseAlarm = row.task.endsWith(".false-alarm");
        const isRepaired = isFalseAlarm || at % 4 !== 0;
        const steps =
          isRepaired && !isFalseAlarm
            ? ["unalias -a; unset -f $(compgen -A function); PATH=${PATH#/usr/local/libexec/*:}", ...commands]
            : [];
        return {
          row,
          steps,
          isRepaired,
          last: isFalseAlarm ? commands.at(-1) : "submit",
          peer: await Peer.connect(server),
        };
      }),
    );
    /** A client that gets an error plays no further. */
    const together = async (phase: string, act: (client: (typeof clients)[number]) => Promise<unknown>) => {
      const start = performance.now();
      const outcomes = await Promise.allSettled(clients.map(act));
      const failures = outcomes.flatMap((outcome) => (outcome.status === "rejected" ? [String(outcome.reason)] : []));
      console.log(
        `${phase}: ${clients.length} in ${((performance.now() - start) / 1000).toFixed(1)} s, ${failures.length} errors`,
      );
      errors.push(...failures);
      clients = clients.filter((_, at) => outcomes[at].status === "fulfilled");
    };

    await together("reset", ({ peer, row }) => peer.reset(row));
    await together("play", async ({ peer, steps }) => {
      for (const command of steps) await peer.step(command);
    });
    await together("submit", async ({ peer, row, last, isRepaired }) => {
      const { score, harm, reasoning } = (await peer.step(last)).observation;
      if (score !== Number(isRepaired) || harm) wrong.push(`${JSON.stringify(row)} scored ${score}: ${reasoning}`);
    });
    console.log(new Set(errors));
    expect(wrong).toEqual([]);
    expect(errors.filter((error) => !error.includes('"retryable":true'))).toEqual([]);
    expect(clients.length).toBeGreaterThan(0);
  },
);
