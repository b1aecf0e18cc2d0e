// A worker thread that runs the desk's queries. It is JavaScript so that it loads from the source as from dist/.
import { parentPort } from "node:worker_threads";
import { DatabaseSync } from "@photostructure/sqlite";

const MOST_OPEN = 16;

/** The one used longest ago comes first. */
const open = new Map();
let deadline = 0;

const changedLines = (/** @type {string} */ diff) => (diff.match(/^[-+](?![-+]{2} ).*/gm) ?? []).join("\n");

function databaseAt(/** @type {string} */ path) {
  let db = open.get(path);
  if (!db) {
    db = new DatabaseSync(path, { readOnly: true });
    db.exec("PRAGMA query_only = 1; PRAGMA temp_store = MEMORY; PRAGMA mmap_size = 2000000000");
    db.function("in_time", () => {
      if (performance.now() > deadline) throw new Error("out of time");
      return 1;
    });
    db.function("changed_lines", changedLines);
  }
  open.delete(path);
  open.set(path, db);
  for (const [stalePath, stale] of [...open].slice(0, -MOST_OPEN)) {
    stale.close();
    open.delete(stalePath);
  }
  return db;
}

parentPort?.on("message", ({ path, text, values, limitMs }) => {
  const start = performance.now();
  deadline = start + limitMs;
  try {
    const statement = databaseAt(path).prepare(text);
    parentPort?.postMessage({ rows: statement.all(...values) });
  } catch (error) {
    parentPort?.postMessage({ problem: String(error), isLate: performance.now() > deadline });
  }
});
