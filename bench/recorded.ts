// The desk on a world of a million spans, and the reset of a recorded incident beside that of a live task.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { runCommand } from "../src/recorded/desk/command.ts";
import { Desk } from "../src/recorded/desk/desk.ts";
import { recordWorld } from "../src/recorded/record.ts";
import { HOUR, isoOf } from "../src/recorded/time.ts";
import { openDatabase, rowsOf, type World } from "../src/recorded/world.ts";
import { tasksOf } from "../src/recorded/worlds.ts";
import { openSandbox } from "../src/sandbox/backends/open.ts";
import { TASKS } from "../src/tasks/catalogue/built-in.ts";
import { nth } from "../src/tasks/random.ts";
import { BareClient } from "./bare-client.ts";
import { judged, median, spread, TARGET_COLUMNS, table, timed } from "./figures.ts";
import { startRootgym } from "./servers.ts";

const SPEC = { seed: 0, hours: 6 };
const SPANS = 1_000_000;
const TARGET_MS = 100;
const ROUNDS = 3;
const RESETS = 60;

export async function benchRecorded(): Promise<void> {
  const directory = mkdtempSync(join(tmpdir(), "rootgym-bench-"));
  try {
    const sandbox = await openSandbox({ sandbox: "native" });
    const world = await recordWorld(sandbox, SPEC, directory).finally(() => sandbox.close());
    const rows = [...(await timeResets(world, directory)), ...(await timeQueries(world))];
    console.log(`${table(TARGET_COLUMNS, rows)}\n`);
  } finally {
    rmSync(directory, { recursive: true, force: true });
  }
}

async function timeResets(world: World, directory: string): Promise<string[][]> {
  const server = await startRootgym("--worlds", directory);
  try {
    const client = await BareClient.connect(server.url);
    const [recorded, live]: [number[], number[]] = [[], []];
    const tasks = tasksOf(world).filter(({ cut }) => !cut.dashboards_only);
    for (let seed = 0; seed < RESETS; seed++) {
      recorded.push(await timed(() => client.reset({ task: nth(tasks, seed % tasks.length).info.id })));
      live.push(await timed(() => client.reset({ task: TASKS.pick("gauntlet", seed).info.id, seed })));
    }
    client.close();
    const verdict = judged(median(recorded) / median(live), "at most", 1);
    return [["Reset and a first command", spread(recorded), `The Gauntlet: ${spread(live)}`, ...verdict]];
  } finally {
    await server.stop();
  }
}

/** Repeats the spans, logs and metrics later and later, under new trace ids. Gives the new end of the world. */
function stretch({ path, opens_us, closes_us }: World): number {
  const db = openDatabase(path, false);
  const { count } = nth(rowsOf<{ count: number }>(db, "SELECT count(*) AS count FROM spans"), 0);
  const copies = Math.ceil(SPANS / count);
  const length = closes_us - opens_us + HOUR;
  db.exec("PRAGMA journal_mode = MEMORY; PRAGMA cache_size = -200000; BEGIN");
  for (const name of ["spans", "logs", "metrics"]) db.exec(`CREATE TEMP TABLE first_${name} AS SELECT * FROM ${name}`);
  for (let copy = 1; copy < copies; copy++) {
    const [later, trace] = [copy * length, `substr(trace_id, 1, 28) || '${String(copy).padStart(4, "0")}'`];
    db.exec(`INSERT INTO spans SELECT NULL, ${trace}, span_id, parent_span_id, service, version, name, kind,
        start_us + ${later}, end_us + ${later}, status, status_message, attributes FROM first_spans;
      INSERT INTO logs SELECT NULL, at_us + ${later}, service, version, severity, body, ${trace} FROM first_logs;
      INSERT INTO metrics SELECT name, service, operation, end_us + ${later}, count, total, peak FROM first_metrics;`);
  }
  db.exec("COMMIT");
  db.close();
  console.log(`${SPEC.hours} recorded hours, ${copies} times over: ${count * copies} spans.\n`);
  return opens_us + copies * length;
}

async function timeQueries(world: World): Promise<string[][]> {
  const now = stretch(world);
  const desk = new Desk(world.path, { cut_us: now, hides_releases: false });
  const [trace, commit] = [await desk.ask("search_traces"), await desk.ask("list_commits")].map(({ rows }) => rows[0]);
  const untimed = `overview; list_metrics; compare_metrics ${isoOf(now - 5 * HOUR)}; get_trace ${trace?.trace_id};
    show_commit ${commit?.commit}; list_files; read_file README.md; search_code discount`;
  const timedOnes = `list_services; list_operations; service_map; query_metric error_rate --by service; list_alerts;
    search_traces --contains c104; search_spans --service pricing; group_spans arg.country --service pricing; list_errors;
    search_logs --severity error; count_logs; log_patterns; list_releases; list_commits; service_changes pricing`;
  const commandsIn = (text: string): string[][] => text.split(";").map((line) => line.trim().split(" "));
  const periods = {
    "over three hours": ["--since", isoOf(now - 6 * HOUR), "--until", isoOf(now - 3 * HOUR)],
    "over all time": [],
  };
  const rows: string[][] = [];
  for (const [name, period] of Object.entries(periods)) {
    const times: { tool: string; ms: number }[] = [];
    for (let round = 0; round < ROUNDS; round++) {
      for (const argv of [...commandsIn(untimed), ...commandsIn(timedOnes).map((words) => [...words, ...period])]) {
        const ms = await timed(async () => {
          const { status, stderr } = await runCommand(desk, argv);
          if (status !== 0) throw new Error(`desk ${argv.join(" ")}: ${stderr}`);
        });
        times.push({ tool: nth(argv, 0), ms });
      }
    }
    const [all, slowest] = [
      times.map(({ ms }) => ms),
      nth(
        times.toSorted((a, b) => b.ms - a.ms),
        0,
      ),
    ];
    const work = `Every tool, ${name}. The slowest was \`${slowest.tool}\``;
    rows.push([work, spread(all), `${TARGET_MS} ms`, ...judged(median(all) / TARGET_MS, "at most", 1)]);
  }
  return rows;
}
