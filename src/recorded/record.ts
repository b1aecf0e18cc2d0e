import { createHash } from "node:crypto";
import { mkdirSync, mkdtempSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Sandbox } from "../sandbox/machine.ts";
import { Random } from "../tasks/random.ts";
import { cutsOf, historyOf } from "./cuts.ts";
import { monitor } from "./monitoring.ts";
import { isRenamed, type Schedule, scheduleOf, splitOf, type WorldSpec } from "./plan/schedule.ts";
import { writeBlocks } from "./prometheus.ts";
import { runShop, SHOP_MACHINE } from "./run-shop.ts";
import { Scribe } from "./scribe.ts";
import { SECOND } from "./time.ts";
import { type About, type Database, INDEXES, openDatabase, openWorld, SCHEMA, type World } from "./world.ts";
import { folderOf, WORLD_FILE } from "./worlds.ts";

const TASKS_AN_HOUR = 0.75;

/** The share of the shop's time that has passed. */
export type OnProgress = (share: number) => void;

/** The world appears in `directory` whole or not at all. */
export async function recordWorld(sandbox: Sandbox, spec: WorldSpec, directory: string, onProgress?: OnProgress) {
  mkdirSync(directory, { recursive: true });
  const draft = mkdtempSync(join(directory, ".recording-"));
  const discard = (): void => rmSync(draft, { recursive: true, force: true });
  process.once("exit", discard);
  try {
    const [schedule, path] = [scheduleOf(spec), join(draft, WORLD_FILE)];
    const db = openDatabase(path, false);
    try {
      const digest = await writeRecords(db, sandbox, schedule, onProgress);
      writeTasks(db, schedule, digest, Math.ceil(spec.hours * TASKS_AN_HOUR));
    } finally {
      db.close();
    }
    const folder = folderOf(directory, spec);
    mkdirSync(folder, { recursive: true });
    renameSync(path, join(folder, WORLD_FILE));
    return openWorld(join(folder, WORLD_FILE)) satisfies World;
  } finally {
    process.off("exit", discard);
    discard();
  }
}

/** Gives a digest that names the recording. */
export async function writeRecords(db: Database, sandbox: Sandbox, schedule: Schedule, onProgress?: OnProgress) {
  db.exec(`PRAGMA journal_mode = MEMORY; PRAGMA temp_store = MEMORY; ${SCHEMA} BEGIN;`);
  const [scribe, hash] = [new Scribe(db, schedule), createHash("sha256")];
  const { opens, closes } = schedule;
  const machine = await sandbox.create(SHOP_MACHINE);
  try {
    for await (const record of runShop(machine, schedule)) {
      scribe.write(record);
      // The ids of traces are random, so those of the harms tell one recording from another.
      if (!("row" in record)) hash.update(JSON.stringify(record));
      if (record.type === "step") onProgress?.(Math.max(0, record.at_us / SECOND - opens) / (closes - opens));
    }
    scribe.finish();
    monitor(db, closes * SECOND);
    await writeBlocks(db, machine, opens * SECOND, closes * SECOND);
  } finally {
    await machine.destroy();
  }
  db.exec(`${INDEXES} COMMIT;`);
  return hash.digest("hex");
}

function writeTasks(db: Database, { seed, opens, closes }: Schedule, digest: string, count: number): void {
  const [opens_us, closes_us] = [opens * SECOND, closes * SECOND];
  const cuts = cutsOf(historyOf(db), closes_us, count, new Random(`cuts ${seed}`)).map((cut) => JSON.stringify(cut));
  if (cuts.length === 0) throw new Error(`Too little went wrong in the world of seed ${seed}. Record more hours.`);
  const hash = createHash("sha256")
    .update([digest, ...cuts].join("\n"))
    .digest("hex")
    .slice(0, 12);
  const about: About = { hash, seed, split: splitOf(seed), is_renamed: isRenamed(seed), opens_us, closes_us };
  db.exec("BEGIN");
  for (const [number, json] of cuts.entries()) db.prepare("INSERT INTO tasks VALUES (?, ?)").run(number, json);
  db.prepare("INSERT INTO about VALUES (?)").run(JSON.stringify(about));
  db.exec("COMMIT");
}
