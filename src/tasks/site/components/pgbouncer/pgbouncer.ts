import { file } from "../../../files/files.ts";
import { enablePackaged } from "../../../files/units.ts";
import type { Site } from "../../site.ts";
import { defineComponent } from "../../site.ts";
import type { Environment } from "../application.ts";
import { DATABASE } from "../postgres/client.ts";
import { type DatabaseRole, PORT as DIRECT_PORT, postgres } from "../postgres/postgres.ts";

const PORT = 6432;

interface Pgbouncer {
  /** The PostgreSQL behind it. */
  readonly backend: string;
  readonly poolSize: number;
  readonly mode: "transaction" | "session";
}

export const pgbouncer = defineComponent<Pgbouncer>({
  id: "pgbouncer",

  draw: (site, random) =>
    site.estate.level > 1 && random.oneIn(2)
      ? { backend: site.host("primary").address, poolSize: random.int(4, 6), mode: "transaction" }
      : undefined,

  offers: (site) => [{ unit: "pgbouncer", hosts: site.hosts("primary"), port: PORT }],

  build(site, { backend, poolSize, mode }) {
    const { replicator: _replicator, ...passwords } = site.of(postgres).passwords;
    const settings = `[databases]
${DATABASE} = host=${backend} port=${DIRECT_PORT}

[pgbouncer]
listen_addr = 0.0.0.0
listen_port = ${PORT}
unix_socket_dir = /var/run/postgresql
auth_type = scram-sha-256
auth_file = /etc/pgbouncer/userlist.txt
pool_mode = ${mode}
default_pool_size = ${poolSize}
max_client_conn = 100
server_login_retry = 0.3
query_wait_timeout = 2
log_connections = 0
log_disconnections = 0
log_stats = 0
`;
    return {
      hosts: site.hosts("primary"),
      managed: () => [file("/etc/pgbouncer/pgbouncer.ini", settings)],
      handlers: { "/etc/pgbouncer/*": "systemctl restart pgbouncer" },
      files: () => [
        file(
          "/etc/pgbouncer/userlist.txt",
          Object.entries(passwords)
            .map(([role, password]) => `"${role}" "${password}"\n`)
            .join(""),
        ),
        enablePackaged({ name: "pgbouncer", account: "postgres" }),
      ],
      page: "# pgbouncer\n\nThe services reach PostgreSQL through it. It has its own copy of their passwords, in /etc/pgbouncer/userlist.txt.\n",
      past: [
        ["Pool by transaction", { mode: "session" }],
        ["Resize the pools", { poolSize: 20 }],
        ["Move the database to its new host", { backend: `${site.estate.prefix}.0.15` }, "needed"],
      ],
    };
  },
});

/** How a service logs in, as libpq reads it. */
export function databaseAccess(site: Site, role: DatabaseRole): { env: Environment; secrets: Environment } {
  const port = site.has(pgbouncer) ? PORT : DIRECT_PORT;
  return {
    env: {
      PGHOST: `db.${site.estate.zone}`,
      PGPORT: port,
      PGDATABASE: DATABASE,
      PGUSER: role,
      PGSSLMODE: "disable",
      PGCONNECT_TIMEOUT: 2,
    },
    secrets: { PGPASSWORD: site.of(postgres).passwords[role] },
  };
}
