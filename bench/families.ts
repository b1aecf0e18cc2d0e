import { RemoteEnv } from "../src/client/remote-env.ts";
import { TASKS } from "../src/tasks/catalogue/built-in.ts";
import { median, table } from "./figures.ts";
import { episodesBesideRunc } from "./native.ts";
import { Runc } from "./runc.ts";
import { startRootgym } from "./servers.ts";

const SEEDS = 3;
const TARGETS = { reset: 4, untouched: 20, solved: 20 } as const;
const KEYS = Object.keys(TARGETS) as (keyof typeof TARGETS)[];

const OWN_MEMORY = `mkdir /tmp/cg; mount -t cgroup -o memory none /tmp/cg || mount -t cgroup2 none /tmp/cg
/usr/bin/cat /tmp/cg/memory.usage_in_bytes /tmp/cg/memory.current`;

/** Every family on the native host, and the median family against runc. */
export async function benchFamilies(): Promise<void> {
  const server = await startRootgym("--sandbox", "native");
  const runc = await Runc.open();
  const { times, runcMs } = await episodesBesideRunc(server.url, runc, "full", SEEDS);
  runc.close();
  const env = new RemoteEnv(server.url);
  const families: { id: string; figures: number[] }[] = [];
  for (const { info } of TASKS.suite("full")) {
    await env.reset({ task: info.id, seed: 1 });
    const megabytes = Number((await env.step({ command: OWN_MEMORY })).observation.stdout) / 2 ** 20;
    const own = times.filter(({ task }) => task === info.id);
    families.push({ id: info.id, figures: [...KEYS.map((key) => median(own.map((time) => time[key]))), megabytes] });
  }
  await env.close();
  await server.stop();

  const middle = [...KEYS, "memory"].map((_, at) => median(families.map(({ figures }) => figures[at] ?? Number.NaN)));
  const whole = (figures: number[]): string[] => figures.map((figure) => figure.toFixed(0));
  const ratios = KEYS.map((key, at) => `${((middle[at] ?? Number.NaN) / runcMs).toFixed(1)}× (under ${TARGETS[key]}×)`);
  const slowest = Math.max(...families.map(({ figures }) => figures[KEYS.indexOf("untouched")] ?? 0));
  const rows = [
    ...families.map(({ id, figures }) => [`\`${id}\``, ...whole(figures)]),
    ["The median family", ...whole(middle)],
    [`Against runc's ${runcMs.toFixed(0)} ms (target)`, ...ratios, ""],
    ["The slowest family, against the same", "", `${(slowest / runcMs).toFixed(1)}× (at most 10×)`, "", ""],
  ];
  console.log(`${table(["Family", "Reset, ms", "Grading untouched, ms", "Grading solved, ms", "Memory, MB"], rows)}\n`);
}
