// A world's metrics as blocks of Prometheus's own database, and a workstation that serves those before a cut.
import { readFileSync } from "node:fs";
import type { Machine } from "../sandbox/machine.ts";
import { HOUR, MINUTE } from "./time.ts";
import { type Database, openDatabase, rowsOf } from "./world.ts";

/** A task with dashboards only is cut between two blocks, so no later sample is ever on its machine. */
export const BLOCK = 2 * HOUR;
export const PROMISES_PATH = "/root/promises.md";

const DATA = "/var/lib/prometheus/metrics2";
const MOST_BLOCK_BYTES = 16 << 20;
const LIMIT_MS = 120_000;

/** promtool reserves 512 MB for each block where it can, and on ramfs it cannot. */
const BACKFILL = `mount -t ramfs ramfs /mnt && cat >/mnt/metrics &&
  promtool tsdb create-blocks-from openmetrics --quiet /mnt/metrics /mnt/blocks >&2 &&
  tar -C /mnt/blocks -c $(ls /mnt/blocks) | base64 && umount /mnt`;

const SETTINGS = `ARGS="--web.listen-address=127.0.0.1:9090 --storage.tsdb.retention.time=10y --query.timeout=10s \
--storage.tsdb.min-block-duration=2h --storage.tsdb.max-block-duration=2h --storage.tsdb.wal-segment-size=10MB"\n`;

interface Series {
  readonly name: string;
  readonly service: string;
  readonly operation: string;
  readonly first_us: number;
}

type Tally = Record<"end_us" | "count" | "total", number>;

/** What Prometheus calls each running sum of a metric. */
function countersOf(name: string): [string, "count" | "total"][] {
  const bare = name.replace(/\W/g, "_");
  if (["requests", "errors", "calls", "call_errors"].includes(name)) return [[`${bare}_total`, "total"]];
  return name === "error_rate"
    ? []
    : [
        [`${bare}_sum`, "total"],
        [`${bare}_count`, "count"],
      ];
}

/** As if the shop had been scraped just before the end of each minute. */
export async function writeBlocks(db: Database, machine: Machine, opensUs: number, closesUs: number): Promise<void> {
  const counters = rowsOf<Series>(db, "SELECT * FROM series").flatMap((series) =>
    countersOf(series.name).map(([metric, field]) => ({ ...series, metric, field, sum: 0 })),
  );
  const minutes = db.prepare(`SELECT end_us, count, total FROM metrics
    WHERE name = ? AND service = ? AND operation = ? AND end_us > ? AND end_us <= ?`);
  for (let end = opensUs + BLOCK; end <= closesUs; end += BLOCK) {
    const lines: string[] = [];
    for (const counter of counters) {
      const { name, service, operation, first_us, metric, field } = counter;
      const tallies = minutes.all(name, service, operation, end - BLOCK, end) as unknown as Tally[];
      const added = new Map(tallies.map((tally) => [tally.end_us, tally[field]]));
      const labelled = `${metric}{service=${JSON.stringify(service)},operation=${JSON.stringify(operation)}}`;
      for (let at = Math.max(first_us, end - BLOCK + MINUTE); at <= end; at += MINUTE) {
        counter.sum += added.get(at) ?? 0;
        lines.push(`${labelled} ${Math.round(counter.sum)} ${at / 1e6 - 1}.999`);
      }
    }
    const options = { stdin: `${lines.join("\n")}\n# EOF\n`, maxBytes: MOST_BLOCK_BYTES, timeoutMs: LIMIT_MS };
    const { exitCode, stdout, stderr } = await machine.run(["sh", "-c", BACKFILL], options);
    if (exitCode !== 0) throw new Error(`promtool made no block: ${stderr}`);
    db.prepare("INSERT INTO blocks VALUES (?, ?)").run(end, Buffer.from(stdout, "base64"));
  }
}

/** Each is a tar archive. */
export const blocksBefore = (db: Database, cutUs: number): Uint8Array[] =>
  rowsOf<{ archive: Uint8Array }>(db, "SELECT archive FROM blocks WHERE end_us <= ?", cutUs).map(
    ({ archive }) => archive,
  );

/** Boots the machine with Prometheus, `promql`, and the shop's promises, which the desk would have had in the code. */
export async function setUpDashboards(machine: Machine, world: string, cutUs: number): Promise<void> {
  const db = openDatabase(world);
  let blocks: Uint8Array[];
  let pages: { content: string }[];
  try {
    blocks = blocksBefore(db, cutUs);
    pages = rowsOf(db, "SELECT content FROM files WHERE path GLOB '*.md' AND at_us <= ? ORDER BY at_us, path", cutUs);
  } finally {
    db.close();
  }
  const program = readFileSync(new URL("desk/promql.py", import.meta.url), "utf8");
  const unit = "prometheus.service";
  await machine.install([
    { kind: "file", path: PROMISES_PATH, content: pages.map(({ content }) => content).join("\n") },
    { kind: "file", path: "/usr/local/bin/promql", content: program, mode: 0o755 },
    { kind: "file", path: "/etc/prometheus/now", content: `${cutUs / 1e6}\n` },
    { kind: "file", path: "/etc/prometheus/prometheus.yml", content: "scrape_configs: []\n" },
    { kind: "file", path: "/etc/default/prometheus", content: SETTINGS },
    {
      kind: "link",
      path: `/etc/systemd/system/multi-user.target.wants/${unit}`,
      content: `/lib/systemd/system/${unit}`,
    },
  ]);
  const unpack = `mkdir -p ${DATA} && tar -xiC ${DATA} && chown -R prometheus: ${DATA}`;
  await mustRun(machine, ["sh", "-c", unpack], Buffer.concat(blocks));
  await machine.startServices();
  await mustRun(machine, ["/usr/local/bin/promql", "vector(1)"]);
}

async function mustRun(machine: Machine, argv: string[], stdin?: Uint8Array): Promise<void> {
  const { exitCode, stderr } = await machine.run(argv, { stdin, timeoutMs: LIMIT_MS });
  if (exitCode !== 0) throw new Error(`Prometheus could not be set up: ${stderr}`);
}
