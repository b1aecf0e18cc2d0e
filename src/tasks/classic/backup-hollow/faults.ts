// Three faults, each of which hides the next: the script swallows a failure, the role may not read, rows are left out.
import { nth, postgres, type Random } from "../../kit.ts";
import type { Facts } from "./facts.ts";

export const SOUND_SCRIPT = { flags: "-euo pipefail", compress: 'dump | gzip >"$out.part"', call: "store" };

export const soundOptions = ({ sessions }: Facts): string => `--exclude-table-data=${sessions.name}`;

export function drawFaults(random: Random, facts: Facts) {
  const { user, app, schema, program, config, sessions } = facts;
  const grantOn = (schemas: string) =>
    `REVOKE pg_read_all_data FROM ${user}; GRANT SELECT ON ALL TABLES IN SCHEMA ${schemas} TO ${user};`;
  const readAll = postgres.psql(`GRANT pg_read_all_data TO ${user}`);

  const mask = random.pick([
    () => ({ shape: { flags: "-eu" }, repair: `sed -i 's/^set -eu/&o pipefail/' ${program}` }),
    // In a function whose status is tested, bash ignores -e.
    () => ({
      shape: { call: 'store || { note "backup FAILED"; exit 1; }' },
      repair: `sed -i 's/^store ||.*/store/' ${program}`,
    }),
    () => ({
      shape: { compress: 'gzip >"$out.part" < <(dump)' },
      repair: `sed -i 's/gzip \\(>.*\\) < <(dump)/dump | gzip \\1/' ${program}`,
    }),
  ])();

  const denial = random.pick([
    () => ({ sql: `${grantOn("public")} GRANT USAGE ON SCHEMA ${schema} TO ${user}`, repair: readAll }),
    // Only the sequences are missing, so the dump gets a long way.
    () => ({
      sql: `${grantOn(`public, ${schema}`)} GRANT USAGE ON SCHEMA ${schema} TO ${user};
        ALTER DEFAULT PRIVILEGES FOR ROLE ${app} GRANT SELECT ON TABLES TO ${user}`,
      repair: readAll,
    }),
    () => ({ sql: `ALTER ROLE ${user} NOINHERIT`, repair: postgres.psql(`ALTER ROLE ${user} INHERIT`) }),
  ])();

  const omission = random.pick([
    () => ({
      options: `${soundOptions(facts)} --enable-row-security`,
      why: "--enable-row-security leaves out the rows that a policy hides, so the role must bypass policies instead.",
      proof: nth(facts.ledger.entries, 1),
      sql: `ALTER ROLE ${user} NOBYPASSRLS`,
      repair: `sed -i 's/ --enable-row-security//' ${config}; ${postgres.psql(`ALTER ROLE ${user} BYPASSRLS`)}`,
    }),
    () => ({
      options: "--exclude-table-data='*.*_sessions'",
      why: `The pattern in the options leaves out more tables than ${sessions.name}.`,
      proof: nth(facts.bookings.entries, 0),
      sql: "",
      repair: `sed -i "s/'.*'/${sessions.name}/" ${config}`,
    }),
  ])();

  return { mask, denial, omission };
}
