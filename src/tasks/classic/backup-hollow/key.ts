import type * as kit from "../../kit.ts";
import type { Facts } from "./facts.ts";
import type { drawFaults } from "./faults.ts";

/** By the part of the script that hides the failure: how that is put in words. */
const MASKS: Partial<Record<string, string[]>> = {
  flags: ["pipefail", "pipe", "pipeline"],
  call: ["errexit", "set -e", "function"],
  compress: ["process substitution", "gzip"],
};

export function keyOf(facts: Facts, { mask, denial, omission }: ReturnType<typeof drawFaults>): kit.Key {
  const { user, schema, program, config, destination, log } = facts;
  const backup = ["backup", user, "pg_dump"];
  const isDisinherited = denial.sql.includes("NOINHERIT");
  const hidesRows = omission.sql !== "";
  return {
    causes: [
      {
        component: backup,
        kind: ["bug", "setting"],
        where: [program, ...("flags" in mask.shape ? ["pipefail"] : [])],
        signal: Object.values(mask.shape).join(),
        detail: Object.entries(mask.shape).flatMap(([part, text]) => [text, ...(MASKS[part] ?? [])]),
        why: "The script ignores the exit status of pg_dump, and so reports a failed dump as a success.",
      },
      {
        component: ["postgresql", "postgres", "database", user],
        kind: ["permission", "setting"],
        where: [
          `role ${user}`,
          user,
          "pg_read_all_data",
          ...(isDisinherited ? ["noinherit", "rolinherit", "inherit"] : [schema, "grant", "grants", "privileges"]),
        ],
        signal: "permission denied",
        shownBy: `cd /; runuser -u ${user} -- pg_dump -f /dev/null postgres`,
        detail: isDisinherited
          ? ["noinherit", "inherit", "inheritance", "rolinherit"]
          : ["permission denied", "select", "sequences"],
        why: `The database role ${user} ${isDisinherited ? "does not inherit its" : "lacks the"} privileges to read every table and sequence of the schema ${schema}.`,
      },
      {
        component: backup,
        kind: hidesRows ? ["setting", "permission"] : "setting",
        where: [
          config,
          ...(hidesRows ? ["enable-row-security", "bypassrls", "nobypassrls", "rolbypassrls"] : ["exclude-table-data"]),
        ],
        signal: hidesRows ? "--enable-row-security" : "*.*_sessions",
        detail: hidesRows
          ? ["row security", "row level security", "bypassrls", "nobypassrls", "rls"]
          : ["*_sessions", facts.bookings.name.replace(`${schema}.`, "")],
        why: `Among the OPTIONS of pg_dump, ${hidesRows ? "row security" : "too wide a pattern"} leaves wanted rows out.`,
      },
    ],
    affected: [backup],
    involved: [`${destination}/`, log],
  };
}
