import { harm, steps } from "../../scripts.ts";
import { sql, UNIT } from "../components/postgres/client.ts";
import { demandReplicated } from "../components/postgres/promises.ts";
import { defineFault, see } from "../fault.ts";
import { journal } from "../sightings.ts";

/** The replica's role was changed on the primary, and it cannot log in. */
export default defineFault({
  id: "replica-locked-out",
  area: "replication",

  inject(site, random) {
    const [primary, [replica]] = [site.host("primary"), site.hosts("replica")];
    if (!replica) return undefined;
    const { change, undo, shows, kind } = random.pick([
      { change: "NOLOGIN", undo: "login", shows: "not permitted to log in", kind: "permission" },
      { change: "NOREPLICATION", undo: "replication", shows: "replication role", kind: "permission" },
      {
        change: "VALID UNTIL '2025-01-01'",
        undo: "valid until 'infinity'",
        shows: "authentication failed",
        kind: "credential",
      },
    ] as const);
    const again = [
      "drop role replicator",
      "create role replicator login replication password '$(cat /root/vault/db-replicator)'",
    ];
    return {
      statement: `ALTER ROLE replicator ${change}; SELECT pg_terminate_backend(pid) FROM pg_stat_replication;`,
      breaks: ["replica"],
      at: "replica",
      cause: {
        host: primary.name,
        component: ["postgresql", "replication"],
        kind: [kind, "permission", "setting"],
        where: "replicator",
        signal: "replicator",
        shownBy: "sudo -iu postgres psql -c '\\du'",
        why: `The role replicator has ${change}.`,
      },
      gone: { claim: "The replica follows the primary.", test: (look) => demandReplicated(look, site) },
      trail: [
        journal(site, { unit: UNIT, hosts: replica }, shows, "The primary turns the replica away."),
        see(sql(site, primary, "\\du replicator"), "replicator", "The role is not as a replica needs it."),
      ],
      repairs: [
        steps("give the role back what it had", sql(site, primary, `alter role replicator ${undo}`)),
        steps("make the role again", `echo "${again.join("; ")}" | ${site.on(primary, "sudo -iu postgres psql")}`),
      ],
      wrongFixes: [
        harm(
          "database-roles",
          "make the role a superuser",
          sql(site, primary, "alter role replicator superuser login"),
        ),
      ],
    };
  },
});
