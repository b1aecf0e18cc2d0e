// How a table comes to draw numbers that are taken, and how to tell that it no longer does.
import * as kit from "../kit/index.ts";
import { demand } from "../kit/index.ts";
import * as postgres from "../kit/postgres.ts";

const TRIAL_ROWS = 50;
const LEAST_ROOM = 10_000;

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
  const [drawn, limits] = await postgres.ask(look, [
    `BEGIN; INSERT INTO ${name} (item) SELECT '${kit.challenge()}' FROM generate_series(1, ${TRIAL_ROWS}) RETURNING id;
     ROLLBACK`,
    `SELECT seqmax FROM pg_sequence JOIN pg_depend ON refobjid = seqrelid JOIN pg_attrdef d ON d.oid = objid
     WHERE adrelid = '${name}'::regclass`,
  ]);
  demand(drawn?.rows.length === TRIAL_ROWS && !drawn.error, `${name} refuses new rows.`);
  const ids = drawn.rows.map(Number);
  demand(Math.min(...ids) > last, `New ${name} are numbered below the old.`);
  const isRoomy = limits?.rows.every(([most]) => Number(most) >= Math.max(...ids) + LEAST_ROOM);
  demand(isRoomy, `The numbers of ${name} will soon run out.`);
}
