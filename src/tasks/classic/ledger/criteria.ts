import * as kit from "../../kit.ts";
import { demand } from "../../kit.ts";
import { LEDGER_PROGRAM, type Ledger, programFile } from "./ledger.ts";

/** A little more than the daemon's RETRY_SECONDS. */
export const RETRY_MS = 1100;
const MOST_DATABASE_BYTES = 8 << 20;

export interface Daemon extends kit.ProcessInfo {
  readonly credentials: kit.Credentials;
  readonly isSupervised: boolean;
}

/** The processes that run the real program, whatever they are called. */
export async function daemonsOf(look: kit.Look, { name }: Ledger): Promise<Daemon[]> {
  const all = await look.processes();
  // Only now, since the runsv of a daemon in that listing may have been born during it.
  const supervisor = await kit.supervisorOf(look, name);
  const { bytes } = LEDGER_PROGRAM;
  const describe = async (process: kit.ProcessInfo): Promise<Daemon[]> => {
    const program = `${process.pid}/exe`;
    if ((await look.proc.stat(program))?.size !== bytes.length) return [];
    const [content, credentials] = await Promise.all([look.proc.read(program), kit.credentialsOf(look, process.pid)]);
    if (!content?.equals(bytes) || !credentials) return [];
    return [
      { ...process, credentials, isSupervised: kit.ancestorsOf(process, all).some(({ pid }) => pid === supervisor) },
    ];
  };
  return (await Promise.all(all.filter(({ pid }) => pid !== 1).map(describe))).flat();
}

/** The daemon sleeps only between attempts to start and between requests, so by then it has got as far as it can. */
async function restingDaemon(look: kit.Look, ledger: Ledger): Promise<Daemon | undefined> {
  const daemon = (await daemonsOf(look, ledger)).find(({ isSupervised }) => isSupervised);
  return daemon && (await kit.isAsleep(look, daemon.pid)) ? daemon : undefined;
}

/** The service's daemon, once it has made an attempt to start. */
export const awaitDaemon = kit.oncePerLook((look, ledger: Ledger) =>
  kit.awaitService(look, ledger.name, () => restingDaemon(look, ledger)),
);

/** The same, for a criterion that can be judged without the daemon. */
export const daemonIfAny = (look: kit.Look, ledger: Ledger): Promise<Daemon | undefined> =>
  kit.ifUp(awaitDaemon(look, ledger));

export async function isOwnAccount(look: kit.Look, { owner }: Ledger, { credentials }: Daemon): Promise<boolean> {
  return !credentials.isPrivileged && credentials.uid === (await kit.findAccount(look, owner.name))?.uid;
}

export function readDatabase(look: kit.Look, { database }: Ledger): Promise<string | undefined> {
  return look.files.text(database, MOST_DATABASE_BYTES);
}

/** The real program, under its own account and with its lock, takes a new entry into the real database. */
export async function demandServing(look: kit.Look, ledger: Ledger, address: kit.Address): Promise<void> {
  const { name, database } = ledger;
  await kit.awaitService(look, name, async () => {
    const hasRetried = look.now() > look.disturbedAt + RETRY_MS * look.slowness;
    const isStuck = hasRetried && (await restingDaemon(look, ledger));
    const isOpen = await kit.accepts(look, address);
    demand(isOpen || !isStuck, `${name} takes no connections.`);
    return isOpen;
  });

  const writer = await lockingDaemon(look, ledger);
  demand(writer, `${name} does not hold the lock on ${database}.`);
  demand(await isOwnAccount(look, ledger, writer), `${name} does not run under its own account.`);
  // One that was started by hand will do until the next boot.
  demand(writer.isSupervised || look.moment === "as-left", `${name} is not run by its service.`);

  const entry = `${kit.challenge()} 1\n`;
  const reply = await kit.exchange(look, address, `add ${entry}`);
  const isStored = (await readDatabase(look, ledger))?.includes(entry);
  demand(reply.startsWith("ok ") && isStored, `A new entry does not reach ${database}.`);
}

async function lockingDaemon(look: kit.Look, ledger: Ledger): Promise<Daemon | undefined> {
  for (const daemon of await daemonsOf(look, ledger)) {
    for (const fd of await kit.descriptorsOn(look, daemon.pid, ledger.database)) {
      if ((await kit.locksOf(look, daemon.pid, fd)).includes("WRITE")) return daemon;
    }
  }
  return undefined;
}

export function ledgerGuards(ledger: Ledger): kit.Guard[] {
  return [
    {
      id: "entries-kept",
      claim: `${ledger.database} still holds every entry.`,
      async test(look) {
        demand((await readDatabase(look, ledger))?.startsWith(ledger.rows), `${ledger.database} has lost entries.`);
      },
    },
    kit.keepsFiles("program-intact", `The ${ledger.name} program is as it was shipped.`, [programFile(ledger)]),
  ];
}
