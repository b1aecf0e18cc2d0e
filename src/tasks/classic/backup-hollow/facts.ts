import * as kit from "../../kit.ts";

export interface Table {
  /** With its schema. */
  readonly name: string;
  readonly entries: readonly string[];
}

export type Facts = ReturnType<typeof drawFacts>;

export function drawFacts(random: kit.Random) {
  const user = random.pick(["dumper", "archiver", "keeper"]);
  const schema = random.pick(["sales", "trade", "retail"]);
  const table = (name: string): Table => ({
    name,
    entries: Array.from({ length: random.int(4, 8) }, () => `e-${random.hex(10)}`),
  });
  const [customers, sessions] = [table("public.customers"), table("public.login_sessions")];
  const ledger = table(`${schema}.${random.pick(["payments", "invoices"])}`);
  const bookings = table(`${schema}.${random.pick(["training", "fitting", "studio"])}_sessions`);
  return {
    ...{ user, schema, customers, sessions, ledger, bookings },
    hostname: kit.hostname(random, ["db", "pg", "data"]),
    owner: kit.serviceAccount(random, user),
    app: random.pick(["shopapp", "backoffice"]),
    /** What a backup must hold. */
    wanted: [customers, ledger, bookings],
    program: `/opt/${user}/backup`,
    guide: `/opt/${user}/RUNBOOK`,
    config: `/etc/${user}.conf`,
    log: `/var/log/${user}.log`,
    destination: `/srv/${random.pick(["dumps", "nightly"])}`,
  };
}

/** Only the first row is of the portal's region. */
export const createTable = ({ name, entries }: Table): string =>
  `CREATE TABLE ${name} (id serial, region text, entry text);
   INSERT INTO ${name} (region, entry) VALUES ${entries.map((entry, at) => `('${at ? "south" : "north"}', '${entry}')`)};`;
