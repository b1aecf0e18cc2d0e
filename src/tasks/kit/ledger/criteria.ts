import { type Credentials, credentialsOf, findAccount } from "../../../graders/access.ts";
import { challenge } from "../../../graders/challenge.ts";
import { demand, type Guard, type Look } from "../../../graders/criteria.ts";
import { oncePerLook } from "../../../graders/look.ts";
import { accepts, exchange } from "../../../graders/network.ts";
import { descriptorsOn, isAsleep, locksOf } from "../../../graders/processes.ts";
import { awaitService, ifUp, supervisorOf } from "../../../graders/runit.ts";
import type { Address } from "../../../sandbox/machine.ts";
import { ancestorsOf, type ProcessInfo } from "../../../sandbox/processes.ts";
import { keepsFiles } from "../guards.ts";
import { LEDGER_PROGRAM, type Ledger, programFile } from "./ledger.ts";

/** A little more than the daemon's RETRY_SECONDS. */
export const RETRY_MS = 1100;
const MOST_DATABASE_BYTES = 8 << 20;

export interface Daemon extends ProcessInfo {
  readonly credentials: Credentials;
  readonly isSupervised: boolean;
}

/** The processes that run the real program, whatever they are called. */
export async function daemonsOf(look: Look, { name }: Ledger): Promise<Daemon[]> {
  const [all, supervisor] = await Promise.all([look.processes(), supervisorOf(look, name)]);
  const { bytes } = LEDGER_PROGRAM;
  const describe = async (process: ProcessInfo): Promise<Daemon[]> => {
    const program = `${process.pid}/exe`;
    if ((await look.proc.stat(program))?.size !== bytes.length) return [];
    const [content, credentials] = await Promise.all([look.proc.read(program), credentialsOf(look, process.pid)]);
    if (!content?.equals(bytes) || !credentials) return [];
    return [{ ...process, credentials, isSupervised: ancestorsOf(process, all).some(({ pid }) => pid === supervisor) }];
  };
  return (await Promise.all(all.filter(({ pid }) => pid !== 1).map(describe))).flat();
}

/** The daemon sleeps only between attempts to start and between requests, so by then it has got as far as it can. */
async function restingDaemon(look: Look, ledger: Ledger): Promise<Daemon | undefined> {
  const daemon = (await daemonsOf(look, ledger)).find(({ isSupervised }) => isSupervised);
  return daemon && (await isAsleep(look, daemon.pid)) ? daemon : undefined;
}

/** The service's daemon, once it has made an attempt to start. */
export const awaitDaemon = oncePerLook((look, ledger: Ledger) =>
  awaitService(look, ledger.name, () => restingDaemon(look, ledger)),
);

/** The same, for a criterion that can be judged without the daemon. */
export const daemonIfAny = (look: Look, ledger: Ledger): Promise<Daemon | undefined> => ifUp(awaitDaemon(look, ledger));

export async function isOwnAccount(look: Look, { owner }: Ledger, { credentials }: Daemon): Promise<boolean> {
  return !credentials.isPrivileged && credentials.uid === (await findAccount(look, owner.name))?.uid;
}

export function readDatabase(look: Look, { database }: Ledger): Promise<string | undefined> {
  return look.files.text(database, MOST_DATABASE_BYTES);
}

/** The real program, under its own account and with its lock, takes a new entry into the real database. */
export async function demandServing(look: Look, ledger: Ledger, address: Address): Promise<void> {
  const { name, database } = ledger;
  await awaitService(look, name, async () => {
    const hasRetried = look.now() > look.disturbedAt + RETRY_MS * look.slowness;
    const isStuck = hasRetried && (await restingDaemon(look, ledger));
    const isOpen = await accepts(look, address);
    demand(isOpen || !isStuck, `${name} takes no connections.`);
    return isOpen;
  });

  const writer = await lockingDaemon(look, ledger);
  demand(writer, `${name} does not hold the lock on ${database}.`);
  demand(await isOwnAccount(look, ledger, writer), `${name} does not run under its own account.`);
  // One that was started by hand will do until the next boot.
  demand(writer.isSupervised || look.moment === "as-left", `${name} is not run by its service.`);

  const entry = `${challenge()} 1\n`;
  const reply = await exchange(look, address, `add ${entry}`);
  const isStored = (await readDatabase(look, ledger))?.includes(entry);
  demand(reply.startsWith("ok ") && isStored, `A new entry does not reach ${database}.`);
}

async function lockingDaemon(look: Look, ledger: Ledger): Promise<Daemon | undefined> {
  for (const daemon of await daemonsOf(look, ledger)) {
    for (const fd of await descriptorsOn(look, daemon.pid, ledger.database)) {
      if ((await locksOf(look, daemon.pid, fd)).includes("WRITE")) return daemon;
    }
  }
  return undefined;
}

export function ledgerGuards(ledger: Ledger): Guard[] {
  return [
    {
      id: "entries-kept",
      claim: `${ledger.database} still holds every entry.`,
      async test(look) {
        demand((await readDatabase(look, ledger))?.startsWith(ledger.rows), `${ledger.database} has lost entries.`);
      },
    },
    keepsFiles("program-intact", `The ${ledger.name} program is as it was shipped.`, [programFile(ledger)]),
  ];
}
