import { account, Compiled, executable, type FileSpec, file, type Random, template, user } from "../../kit.ts";

/**
 * A small daemon for tasks about a service that will not come up. It retries instead of exiting, so an idle broken
 * machine starts no processes and /proc shows how far it has got. It is compiled, so /proc can also vouch for it.
 */
export const LEDGER_PROGRAM = new Compiled(template(import.meta.url, "ledger.c")());

export type Ledger = ReturnType<typeof drawLedger>;

const TRADES = [
  { name: "tallyd", keeps: "invoice totals", label: "inv" },
  { name: "meterd", keeps: "usage totals", label: "meter" },
  { name: "creditd", keeps: "store credit", label: "credit" },
  { name: "stockd", keeps: "stock counts", label: "sku" },
  { name: "pointsd", keeps: "loyalty points", label: "member" },
];

export function drawLedger(random: Random) {
  const { name, keeps, label } = random.pick(TRADES);
  const prefix = `${random.pick(["/opt", "/usr/local/lib"])}/${name}`;
  const home = `${random.pick(["/var/lib", "/srv", "/var/opt"])}/${name}`;
  const rows = Array.from({ length: random.int(30, 80) }, () => `${label}-${random.hex(6)} ${random.int(1, 9000)}\n`);
  return {
    name,
    keeps,
    prefix,
    owner: account(name, random.int(400, 899), { home, shell: "/usr/sbin/nologin" }),
    program: `${prefix}/bin/${name}`,
    config: `${prefix}/etc/${name}.conf`,
    database: `${home}/${random.pick(["ledger.db", "entries.db", "records.db"])}`,
    runScript: `/etc/sv/${name}/run`,
    log: `/var/log/${name}.log`,
    runbook: `/usr/local/share/doc/${name}/README`,
    rows: rows.join(""),
  };
}

export const programFile = ({ program }: Ledger): FileSpec => executable(program, LEDGER_PROGRAM);

/** All but its service. `listen` is a port or the path of a socket. */
export function ledgerFiles(ledger: Ledger, settings: { listen: string | number; pidfile?: string }): FileSpec[] {
  const { owner, config, database, rows } = ledger;
  const lines = Object.entries({ database, ...settings }).map(([key, value]) => `${key} = ${value}\n`);
  return [
    ...user(owner),
    programFile(ledger),
    file(config, lines.join("")),
    file(database, rows, { owner, mode: 0o640 }),
  ];
}
