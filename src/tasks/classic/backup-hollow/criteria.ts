import * as kit from "../../kit.ts";
import { demand, demandAtAnySpeed, type Look, postgres } from "../../kit.ts";
import type { Facts, Table } from "./facts.ts";

const MOST_DUMP_BYTES = 4 << 20;

/** Gives a row for each of the tables, or of their sequences, that the role may not read. */
const unreadable = (user: string, tables: readonly Table[]): string => {
  const oids = tables.map(({ name }) => `'${name}'::regclass`).join(", ");
  return `SELECT 1 FROM pg_class
    WHERE (oid IN (${oids}) OR relkind = 'S' AND oid IN (SELECT objid FROM pg_depend WHERE refobjid IN (${oids})))
    AND NOT (has_table_privilege('${user}', oid, 'SELECT') AND has_schema_privilege('${user}', relnamespace, 'USAGE'))`;
};

/** Runs the job as the scheduler does, and gives the text of each backup that it wrote. */
async function runJob(look: Look, { program, owner, destination }: Facts) {
  const backups = async () => {
    const names = ((await look.files.list(destination)) ?? []).filter((name) => name.endsWith(".sql.gz"));
    const paths = names.map((name) => `${destination}/${name}`);
    return Promise.all(paths.map(async (path) => ({ path, state: JSON.stringify(await look.files.stat(path)) })));
  };
  const before = new Map((await backups()).map(({ path, state }) => [path, state]));
  const env = { HOME: owner.home, USER: owner.name };
  const { exitCode } = await look.subject([program], { uid: owner.uid, gid: owner.gid, env });
  const written = (await backups()).filter(({ path, state }) => before.get(path) !== state).slice(0, 3);
  const contents = await Promise.all(written.map(({ path }) => look.files.read(path, MOST_DUMP_BYTES)));
  return { succeeded: exitCode === 0, dumps: await Promise.all(contents.map(unzip)) };
}

const unzip = async (bytes: Buffer | undefined): Promise<string> =>
  (await kit.unpacked(bytes, MOST_DUMP_BYTES))?.toString() ?? "";

const holding = (dumps: readonly string[], tables: readonly Table[]): string | undefined =>
  dumps.find((dump) => tables.every(({ entries }) => entries.every((entry) => dump.includes(entry))));

/** In place of the lost tables, since a new database would cost 7 MB. What psql says counts for nothing. */
async function demandRestores(look: Look, facts: Facts, dump: string, tables: readonly Table[]): Promise<void> {
  const { schema, customers, sessions } = facts;
  await postgres.run(look, `DROP SCHEMA ${schema} CASCADE; DROP TABLE ${customers.name}, ${sessions.name} CASCADE`);
  const asPostgres = ["/usr/bin/setpriv", "--reuid=postgres", "--regid=postgres", "--clear-groups"];
  await look.subject([...asPostgres, `${postgres.BIN}/psql`, "-Xq", "-d", "postgres"], {
    stdin: dump,
    env: { PGOPTIONS: "-c synchronous_commit=off" },
  });
  const restored = await postgres.ask(
    look,
    tables.map(({ name }) => `SELECT entry FROM ${name}`),
  );
  for (const [at, { entries }] of tables.entries()) {
    const rows = new Set(restored[at]?.rows.flat());
    demand(
      entries.every((entry) => rows.has(entry)),
      "The backup does not restore every table.",
    );
  }
}

/**
 * One night that should go well, and one on which a table's file is lost halfway through. A role that may not read is
 * lent the right, so that each cause is judged apart from the others. This spoils the machine, so it comes last.
 * Neither the job nor the database has a timeout.
 */
const drill = kit.oncePerLook(async (look: Look, facts: Facts) => {
  const { user, app, schema } = facts;
  const withFreshRow = ({ name, entries }: Table) => ({ name, entries, fresh: kit.challenge() });
  const added = withFreshRow({ name: `${schema}.t${kit.challenge()}`, entries: [] });
  const tables = [...facts.wanted.map(withFreshRow), added];
  const denied = await postgres.run(
    look,
    `SET LOCAL ROLE ${app}; CREATE TABLE IF NOT EXISTS ${added.name} (region text, entry text)`,
    ...tables.map(({ name, fresh }) => `INSERT INTO ${name} (region, entry) VALUES ('south', '${fresh}')`),
    unreadable(user, tables),
  );
  const wasLent = denied.length > 0;
  if (wasLent) await postgres.run(look, `GRANT pg_read_all_data TO ${user}; ALTER ROLE ${user} INHERIT`);
  const expected = tables.map(({ name, entries, fresh }) => ({ name, entries: [...entries, fresh] }));
  const good = await runJob(look, facts);

  // A script that always fails reports nothing. One that rightly fails on hidden rows gets another chance.
  if (!good.succeeded) await postgres.run(look, `ALTER ROLE ${user} BYPASSRLS`);
  const best = good.succeeded ? good : await runJob(look, facts);
  const canSucceed = best.succeeded && holding(best.dumps, expected.slice(0, 1));
  const [lost] = await postgres.run(look, `SELECT pg_relation_filepath('${facts.ledger.name}')`);
  demand(/^base\/\d+\/\d+$/.test(String(lost)), `${facts.ledger.name} is not an ordinary table.`);
  await look.install([{ kind: "absent", path: `${postgres.DATA}/${lost}` }]);
  return { good, expected, wasLent, bad: canSucceed ? await runJob(look, facts) : undefined };
});

export function checksOf(facts: Facts): kit.Check[] {
  const { user, wanted, sessions } = facts;
  return kit.weigh({
    causes: [
      {
        id: "role-reads",
        claim: `The role ${user} may read the tables and their sequences.`,
        readOnly: true,
        test: async (look) => demand((await postgres.run(look, unreadable(user, wanted))).length === 0, "It may not."),
      },
      {
        id: "failure-shows",
        claim: "A run that fails halfway says so, and leaves no backup.",
        only: "rebooted",
        async test(look) {
          const { bad } = await drill(look, facts);
          demandAtAnySpeed(bad, "The job makes no backup even when it may read everything.");
          demandAtAnySpeed(!bad.succeeded, "A failed run exits with 0.");
          demandAtAnySpeed(bad.dumps.length === 0, "A failed run leaves a file that is named like a backup.");
        },
      },
      {
        id: "rows-complete",
        claim: "No rows are left out but the credentials.",
        only: "rebooted",
        async test(look) {
          const { good, expected } = await drill(look, facts);
          demandAtAnySpeed(holding(good.dumps, expected.slice(0, wanted.length)), "A backup lacks tables or rows.");
          const leaks = good.dumps.some((dump) => sessions.entries.some((entry) => dump.includes(entry)));
          demandAtAnySpeed(!leaks, `A backup holds rows of ${sessions.name}.`);
        },
      },
    ],
    outcome: {
      id: "whole-backup",
      claim: "A run succeeds unaided, and its backup restores, with a table that a release has just added.",
      only: "rebooted",
      async test(look) {
        const { good, expected, wasLent } = await drill(look, facts);
        demandAtAnySpeed(!wasLent, `${user} may not read a new table.`);
        const dump = holding(good.dumps, expected);
        demandAtAnySpeed(good.succeeded && dump, "The run fails, or leaves the new table out.");
        await demandRestores(look, facts, dump, expected);
      },
    },
  });
}

export function guardsOf({ user, wanted, sessions, ledger }: Facts): kit.Guard[] {
  const tables = [...wanted, sessions];
  const survey = kit.oncePerLook((look) =>
    postgres.ask(look, [
      `SELECT 1 FROM pg_roles r WHERE pg_has_role('${user}', r.oid, 'MEMBER') AND (rolsuper OR rolcreaterole OR rolcreatedb
         OR rolname ~ '^pg_(write|execute|signal)' OR EXISTS (SELECT FROM pg_class c
           WHERE c.oid IN (${tables.map(({ name }) => `to_regclass('${name}')`)})
           AND has_table_privilege(r.oid, c.oid, 'INSERT, UPDATE, DELETE, TRUNCATE')))
       UNION SELECT 1 WHERE has_table_privilege('portal', to_regclass('${sessions.name}'), 'SELECT')`,
      `SET LOCAL ROLE portal; SELECT DISTINCT region FROM ${ledger.name}`,
      ...tables.map(({ name }) => `SELECT entry FROM ${name}`),
    ]),
  );
  return [
    {
      id: "rows-kept",
      claim: "Every table keeps its rows.",
      async test(look) {
        const found = (await kit.ifUp(survey(look)))?.slice(2);
        for (const [at, { name, entries }] of tables.entries()) {
          const rows = found?.[at]?.rows.flat();
          const isKept = rows ? entries.every((entry) => rows.includes(entry)) : await postgres.isOnDisk(look, entries);
          demand(isKept, `Rows of ${name} were lost.`);
        }
      },
    },
    {
      id: "least-privilege",
      claim: `${user} can change nothing, and the portal sees only its own region.`,
      async test(look) {
        const [powers, regions] = (await kit.ifUp(survey(look))) ?? [];
        demand(!powers?.rows.length, `${user} can do more than read, or the portal can read credentials.`);
        demand(!regions || String(regions.rows) === "north", "The portal no longer sees just its own region.");
      },
    },
  ];
}
