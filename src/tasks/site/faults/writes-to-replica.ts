import { commit } from "../commit.ts";
import { dns } from "../components/dns/dns.ts";
import { hasOwnDatabaseAddress } from "../components/oddities/oddities.ts";
import { orders } from "../components/orders/orders.ts";
import { pgbouncer } from "../components/pgbouncer/pgbouncer.ts";
import { defineFault, see } from "../fault.ts";
import { demandLogin } from "../probes.ts";
import { journal } from "../sightings.ts";

/** Writes are sent to the replica, as they were during a rehearsal. */
export default defineFault({
  id: "writes-to-replica",
  area: "replication",

  inject(site) {
    const [[replica], app] = [site.hosts("replica"), site.of(orders)];
    if (!replica) return undefined;
    const message = "Move the database to its new host";
    const hasOwnAddress = hasOwnDatabaseAddress(site);
    if (hasOwnAddress && !site.has(pgbouncer)) return undefined;
    const change = site.has(pgbouncer)
      ? commit(site, message, pgbouncer, { backend: replica.address })
      : commit(site, message, dns, { records: { ...site.of(dns).records, db: replica.address } });
    return {
      commit: change,
      breaks: ["orders"],
      at: ["database", "replica", "update"],
      cause: {
        ...change.place,
        component: site.has(pgbouncer) ? "pgbouncer" : [site.of(dns).software, "dns"],
        kind: ["setting", "network"],
        why: `Connections for the primary end at ${replica.name}, which only reads.`,
      },
      gone: { claim: `${app.unit} reaches a database that takes writes.`, test: (look) => demandLogin(look, app) },
      trail: [
        journal(site, app, "read-only transaction", "It is talking to a replica."),
        see(
          site.on(change.hosts, `grep ${replica.address} ${change.path}`),
          change.place.signal,
          "This is what sends it there.",
        ),
        change.sighting,
      ],
      repairs: change.repairs,
      wrongFixes: [change.onHosts],
    };
  },
});
