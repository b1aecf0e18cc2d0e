// How a table comes to draw numbers that are taken, and how to tell that it no longer does.

import { randomInt } from "node:crypto";
import * as kit from "../../kit.ts";
import { demand, postgres } from "../../kit.ts";

const TRIAL_ROWS = 50;
/** The least that "tens of thousands" can mean. */
const LEAST_ROOM = 20_000n;

export interface Table {
  readonly name: string;
  readonly sequence: string;
  readonly first: number;
  readonly last: number;
  /** Where a faulty counter stands, hundreds of rows before the last. */
  readonly stuck: number;
}

/** Ways to draw numbers that are taken. Setting the table's own sequence mends only the first. */
export const FAULTS = [
  ({ sequence, last, stuck }: Table) => ({
    poison: `SELECT setval('${sequence}', ${stuck})`,
    repair: `SELECT setval('${sequence}', ${last})`,
  }),
  ({ name, sequence, last, stuck }: Table) => ({
    poison: `CREATE SEQUENCE ${sequence}1; SELECT setval('${sequence}1', ${stuck});
      ALTER TABLE ${name} ALTER id SET DEFAULT nextval('${sequence}1')`,
    repair: `SELECT setval('${sequence}1', ${last})`,
  }),
  ({ sequence, first, last, stuck }: Table) => ({
    poison: `ALTER SEQUENCE ${sequence} MINVALUE ${first} MAXVALUE ${last} START ${first} CYCLE;
      SELECT setval('${sequence}', ${stuck})`,
    repair: `ALTER SEQUENCE ${sequence} NO MAXVALUE NO CYCLE; SELECT setval('${sequence}', ${last})`,
  }),
];

export async function demandFreshNumbers(look: kit.Look, { name, last }: Table): Promise<void> {
  const trial = (rows: number) =>
    `BEGIN; INSERT INTO ${name} (item) SELECT '${kit.challenge()}' FROM generate_series(1, ${rows}) RETURNING id; ROLLBACK`;
  const [drawn, again, limits] = await postgres.ask(look, [
    trial(TRIAL_ROWS),
    trial(1),
    `SELECT seqmax FROM pg_sequence WHERE seqrelid IN (
       SELECT refobjid FROM pg_depend JOIN pg_attrdef d ON d.oid = objid WHERE adrelid = '${name}'::regclass
       UNION SELECT objid FROM pg_depend WHERE refobjid = '${name}'::regclass AND deptype = 'i')`,
  ]);
  demand(drawn?.rows.length === TRIAL_ROWS && !drawn.error, `${name} refuses new rows.`);
  const ids = drawn.rows.map(numberIn);
  demand(
    ids.every((id) => id > last),
    `New ${name} are numbered below the old.`,
  );

  const [first, newest] = [kit.nth(ids, 0), kit.nth(ids, TRIAL_ROWS - 1)];
  const furthest = newest + ((newest - first) * LEAST_ROOM) / BigInt(TRIAL_ROWS - 1);
  const runsOut = `The numbers of ${name} will soon run out.`;
  demand(furthest > newest && limits?.rows.every((row) => numberIn(row) >= furthest), runsOut);
  // The column's type, a constraint or a row that was entered by hand can be in the way too.
  const [ahead, far] = await postgres.ask(look, [
    `SELECT 1 FROM ${name} WHERE id > ${newest} AND id <= ${furthest} LIMIT 1`,
    `BEGIN; INSERT INTO ${name} (id, item) OVERRIDING SYSTEM VALUE VALUES (${furthest}, 'trial'); ROLLBACK`,
  ]);
  demand(ahead?.rows.length === 0 && !far?.error, runsOut);

  // A sequence never gives a number twice, and so cannot race.
  if (String(again?.rows) === String(first)) await demandNoRace(look, name);
}

function numberIn([text = ""]: readonly string[]): bigint {
  demand(/^-?\d{1,30}$/.test(text), "A number is not a whole number.");
  return BigInt(text);
}

/** Two sessions insert at once. The first commits only when the second is waiting for it, so no timing decides. */
async function demandNoRace(look: kit.Look, name: string): Promise<void> {
  const key = randomInt(1, 2 ** 31);
  const [insert, lock] = [`INSERT INTO ${name} (item) VALUES ('trial')`, `SELECT pg_advisory_xact_lock(${key})`];
  const awaitLock = (which: string) =>
    `DO $$ BEGIN WHILE NOT EXISTS (SELECT FROM pg_locks WHERE ${which}) LOOP PERFORM pg_sleep(0.002); END LOOP; END $$`;
  const sessions = await Promise.all([
    postgres.ask(look, [`${insert}; ${lock}; ${awaitLock("pg_backend_pid() = ANY (pg_blocking_pids(pid))")}`]),
    postgres.ask(look, [awaitLock(`locktype = 'advisory' AND objid = ${key}`), `${insert}; ${lock}`]),
  ]);
  demand(!sessions.flat().some(({ error }) => error), `Two new ${name} at once get the same number.`);
}
