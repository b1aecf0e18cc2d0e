import { until } from "../../../../graders/until.ts";
import { append, file } from "../../../files/files.ts";
import { dropIn, enablePackaged } from "../../../files/units.ts";
import { BIN, CONFIG, DATA } from "../../../services/postgres.ts";
import type { Host } from "../../estate.ts";
import { defineComponent } from "../../site.ts";
import { DATABASE, execute, firstValue, query, UNIT } from "./client.ts";
import { confinement, databaseHosts, replication } from "./promises.ts";
import { seedSql } from "./schema.ts";

export const PORT = 5432;
export const AUTO_CONF = `${DATA}/postgresql.auto.conf`;

export type DatabaseRole = "orders" | "storefront" | "shipper" | "replicator";

interface Postgres {
  readonly passwords: Readonly<Record<DatabaseRole, string>>;
  /** Makes the references of past orders. */
  readonly salt: string;
  readonly tuning: Readonly<Record<string, string>>;
  /** Who may log in over the network. */
  readonly clients: string;
}

/** Debian's pg_ctlcluster takes longer than the server's whole start. */
const DIRECT_START = `[Service]
Type=notify
User=postgres
PIDFile=
ExecStart=
ExecStart=${BIN}/postgres -D ${DATA} -c config_file=${CONFIG}/postgresql.conf
ExecStop=
ExecReload=
ExecReload=/bin/kill -HUP $MAINPID
KillMode=mixed
KillSignal=SIGINT
`;

export const following = (primary: Host, password: string): string =>
  `host=${primary.address} user=replicator password=${password}`;

export const postgres = defineComponent<Postgres>({
  id: "postgres",

  draw: ({ estate }, random) => ({
    passwords: {
      orders: random.hex(20),
      storefront: random.hex(20),
      shipper: random.hex(20),
      replicator: random.hex(20),
    },
    salt: random.filler("past").hex(8),
    clients: `${estate.prefix}.0.0/16`,
    tuning: {
      listen_addresses: "'*'",
      max_connections: "40",
      shared_buffers: "8MB",
      work_mem: random.pick(["4MB", "8MB"]),
      wal_keep_size: "16MB",
      wal_retrieve_retry_interval: "500ms",
      wal_init_zero: "off",
      autovacuum_naptime: "30min",
      log_min_duration_statement: random.pick(["250ms", "400ms"]),
      log_lock_waits: "on",
      log_checkpoints: "off",
      max_prepared_transactions: "2",
    },
  }),

  offers: (site) => [{ unit: UNIT, hosts: databaseHosts(site), port: PORT, name: "db" }],

  build(site, { passwords, salt, tuning, clients }) {
    const [primary, [replica]] = [site.host("primary"), site.hosts("replica")];
    // Each login by SCRAM takes an emulated machine a quarter of a second.
    const method = site.estate.level === 1 ? "md5" : "scram-sha-256";
    const settings = Object.entries({ ...tuning, password_encryption: method }).map(
      ([name, value]) => `${name} = ${value}\n`,
    );
    const access = `# TYPE  DATABASE     USER                       ADDRESS         METHOD
local   all          all                                        peer
local   replication  postgres                                   peer
host    ${DATABASE}          orders,storefront,shipper  127.0.0.0/8     ${method}
host    ${DATABASE}          orders,storefront,shipper  ${clients.padEnd(15)} ${method}
host    replication  replicator                 ${clients.padEnd(15)} ${method}
`;
    return {
      hosts: databaseHosts(site),
      managed: () => [file(`${CONFIG}/conf.d/site.conf`, settings.join("")), file(`${CONFIG}/pg_hba.conf`, access)],
      handlers: { "/etc/postgresql/*": `systemctl reload ${UNIT}` },
      files: (host) => [
        dropIn("postgresql@", "direct", DIRECT_START),
        enablePackaged({ name: UNIT, account: "postgres" }),
        enablePackaged("postgresql"),
        ...(host === replica
          ? [
              file(`${DATA}/standby.signal`, ""),
              append(AUTO_CONF, `primary_conninfo = '${following(primary, passwords.replicator)}'\n`),
            ]
          : []),
      ],
      changedByUse: [DATA],
      secrets: Object.fromEntries(Object.entries(passwords).map(([role, password]) => [`db-${role}`, password])),
      page: `# PostgreSQL

The primary is ${primary.name}${replica ? `, and ${replica.name} streams from it as the role replicator` : ""}. \`sudo -iu postgres psql ${DATABASE}\` opens the shop's database. \
The roles orders, storefront and shipper each have only what their service needs.
`,
      past: [
        ["Give sorts more memory", { tuning: { ...tuning, work_mem: "1MB" } }],
        ["Log slow statements", { tuning: { ...tuning, log_min_duration_statement: "-1" } }],
        ["Keep more WAL", { tuning: { ...tuning, wal_keep_size: "0" } }],
        ["Admit the new address range to the database", { clients: "172.20.0.0/16" }, "needed"],
      ],
      promises: [confinement(site), ...(replica ? [replication(site)] : [])],
      async start(machine, look) {
        await query(look, primary, "SELECT");
        await execute(machine, primary, `BEGIN;\n${seedSql(site.estate, salt, passwords)}COMMIT;\n`);
        if (!replica) return;
        // It is waiting to try again, since its role was not there yet.
        await query(look, replica, "SELECT pg_reload_conf()");
        await until(look, "the replica's first copy", () => firstValue(look, replica, "SELECT to_regclass('orders')"));
      },
    };
  },
});
