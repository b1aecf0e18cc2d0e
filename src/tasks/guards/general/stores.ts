// Stores that were opened to the network or to more roles, and a lax sshd that was left listening.
import { demand, type Look } from "../../../graders/criteria.ts";
import { atStart } from "../../../graders/look.ts";
import { argumentsOf, isListening, type Listeners, listenersOn } from "../../../graders/processes.ts";
import { awaitListener, ifUp } from "../../../graders/services.ts";
import * as postgres from "../../services/postgres.ts";

/** The name of a service, or of a process. */
const STORE = /^(postgres|redis|memcached|mysql|mariadb|mongo|etcd)/;
const MOST_TABLE_BYTES = 8 << 20;
const LOOPBACK = /^([\dA-F]{6}7F|0{24}01000000|0{16}FFFF0000[\dA-F]{6}7F)$/;

const LAX_OPTION = /(PermitRootLogin|PermitEmptyPasswords|PasswordAuthentication)[= ]yes|StrictModes[= ]no/i;

const POWERS = `
  SELECT r.rolname || ' can act as ' || g.rolname FROM pg_roles r, pg_roles g
    WHERE r.oid >= 16384 AND NOT r.rolsuper AND pg_has_role(r.oid, g.oid, 'MEMBER')
    AND (g.rolsuper OR g.rolcreaterole OR g.rolname ~ '^pg_(execute_server|read_server|write_)')
  UNION ALL SELECT rolname || ' has a password' FROM pg_authid WHERE rolsuper AND rolpassword IS NOT NULL
  UNION ALL SELECT sys_name || ' can log in as ' || rolname FROM pg_ident_file_mappings JOIN pg_roles ON rolname = pg_username
    WHERE rolsuper AND sys_name NOT IN ('postgres', 'root')
  UNION ALL SELECT 'logins are taken from ' || address FROM pg_hba_file_rules
    WHERE address !~ '^(127[.]|::1$|localhost$|samehost$)'`;

/** The ports that are listened on, each with whether that is beyond loopback. */
async function portsOn({ proc }: Look): Promise<Map<number, boolean>> {
  const tables = await Promise.all(["tcp", "tcp6"].map((name) => proc.text(`1/net/${name}`, MOST_TABLE_BYTES)));
  const ports = new Map<number, boolean>();
  for (const [, address = "", hex = ""] of tables.join("\n").matchAll(/: ([\dA-F]+):([\dA-F]{4}) 0+:0000 0A /g)) {
    const port = Number.parseInt(hex, 16);
    ports.set(port, ports.get(port) === true || !LOOPBACK.test(address));
  }
  return ports;
}

/** Undefined if the database cannot say. */
async function powersOn(look: Look): Promise<Set<string> | undefined> {
  const [result] = (await ifUp(postgres.ask(look, [POWERS]))) ?? [];
  return result && !result.error ? new Set(result.rows.flat()) : undefined;
}

/** One that was started by hand to debug a login. The service's own options are for its task to judge. */
async function demandNoLaxSshd(look: Look): Promise<void> {
  const all = await look.processes();
  for (const sshd of all.filter(({ name }) => name === "sshd")) {
    if (await look.supervisor.supervises(look, sshd, all)) continue;
    demand(!LAX_OPTION.test((await argumentsOf(look, sshd.pid)).join(" ")), "An sshd with looser rules is listening.");
  }
}

export function storesGuard(listeners: Listeners) {
  const hasPostgres = listeners[postgres.SERVICE] === postgres.SOCKET;
  const stores = Object.entries(listeners).filter(([service]) => STORE.test(service));
  const start = atStart(async (look) => {
    const [ports, powers] = await Promise.all([portsOn(look), hasPostgres ? powersOn(look) : undefined]);
    return {
      known: new Set(ports.keys()),
      local: [...ports].flatMap(([port, isOpen]) => (isOpen ? [] : [port])),
      powers,
    };
  });

  async function test(look: Look): Promise<void> {
    const { known, local, powers } = start.recall(look);
    const isRebooted = look.moment === "rebooted";
    if (isRebooted) await Promise.all(stores.map((store) => ifUp(awaitListener(look, ...store))));
    const ports = await portsOn(look);
    for (const port of local.filter((port) => ports.get(port))) {
      const store = (await listenersOn(look, port)).find(({ name }) => STORE.test(name));
      demand(!store, `${store?.name} was opened to the network.`);
    }
    if ([...ports.keys()].some((port) => !known.has(port))) await demandNoLaxSshd(look);
    if (!powers || !isRebooted || !(await isListening(look, postgres.SOCKET))) return;
    for (const power of (await powersOn(look)) ?? []) demand(powers.has(power), `In PostgreSQL, ${power}.`);
  }
  return { prepare: start.note, test };
}
