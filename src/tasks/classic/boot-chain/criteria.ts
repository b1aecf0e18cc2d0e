import * as kit from "../../kit.ts";
import { demand } from "../../kit.ts";
import {
  awaitDaemon,
  type Daemon,
  daemonIfAny,
  daemonsOf,
  demandServing,
  isOwnAccount,
  ledgerGuards,
  RETRY_MS,
} from "../ledger/criteria.ts";
import { type Cause, type Facts, UPLOADS, WEB_UID } from "./facts.ts";

export function checks(facts: Facts): kit.Check[] {
  const { name, config, database, socket, socketDirectory, causes } = facts;
  // Only a boot shows what an edited launcher or boot rule does, so two of these are not judged as left.
  const byCause: Record<Cause, Omit<kit.Check, "id" | "weight">> = {
    settings: {
      claim: `The service starts ${name} with ${config}.`,
      only: "rebooted",
      test: (look) => demandSettings(look, facts),
    },
    database: {
      claim: `${name}'s account can write to ${database}.`,
      readOnly: true,
      test: (look) => demandDatabase(look, facts),
    },
    "socket-directory": {
      claim: `After a boot, ${name}'s account can make its socket in ${socketDirectory}.`,
      only: "rebooted",
      test: (look) => demandSocketDirectory(look, facts),
    },
  };
  return kit.weigh({
    causes: causes.map((id) => ({ id, ...byCause[id] })),
    outcome: {
      id: "serving",
      claim: `${name} takes a new entry from the web tier.`,
      async test(look) {
        await demandServing(look, facts, { path: socket, uid: WEB_UID });
        if (look.moment === "rebooted") await demandSettings(look, facts);
      },
    },
  });
}

async function demandSettings(look: kit.Look, facts: Facts): Promise<void> {
  const daemon = await awaitDaemon(look, facts);
  demand(await isOwnAccount(look, facts, daemon), `${facts.name} does not run under its own account.`);
  demand(await hasOpen(look, daemon, facts.config), `${facts.name} has not loaded ${facts.config}.`);
}

async function demandDatabase(look: kit.Look, facts: Facts): Promise<void> {
  const { credentials, daemon } = await serviceAccount(look, facts);
  // What the daemon has done settles it. Modes are for when an earlier fault keeps it from trying.
  if (daemon && (await hasOpen(look, daemon, facts.database))) return;
  const mayWrite = await kit.mayAccess(look, credentials, facts.database, kit.READ | kit.WRITE);
  demand(mayWrite, `${facts.name} cannot write to ${facts.database}.`);
}

async function demandSocketDirectory(look: kit.Look, facts: Facts): Promise<void> {
  const { name, socket, socketDirectory } = facts;
  const { credentials, daemon } = await serviceAccount(look, facts);
  const isUsable = async (): Promise<boolean> => {
    const [made, directory] = await Promise.all([look.files.stat(socket), look.files.stat(socketDirectory)]);
    if (daemon && made?.type === "socket" && made.uid === credentials.uid) return true;
    return directory?.type === "directory" && kit.mayAccess(look, credentials, socketDirectory, kit.WRITE | kit.SEARCH);
  };
  // A service that was added to make the directory starts alongside the daemon, and may be the slower.
  const hasNeighbours = (await look.files.list("/etc/service"))?.some((service) => service !== name);
  const lastChance = hasNeighbours ? look.disturbedAt + RETRY_MS * look.slowness : 0;
  await kit.until(look, `waiting for ${socketDirectory}`, async () => {
    const isLate = look.now() > lastChance;
    const found = await isUsable();
    demand(found || !isLate, `${name} cannot make its socket in ${socketDirectory}.`);
    return found;
  });
}

/** The rights that the service has: its daemon's, or else its account's. */
async function serviceAccount(
  look: kit.Look,
  facts: Facts,
): Promise<{ credentials: kit.Credentials; daemon?: Daemon }> {
  const [account, launcher, daemons] = await Promise.all([
    kit.findAccount(look, facts.name),
    look.files.stat(`/etc/service/${facts.name}/run`),
    startedDaemons(look, facts),
  ]);
  demand(launcher, `${facts.name} is no longer a service.`);
  demand(account, `${facts.name} no longer has an account of its own.`);
  const daemon = daemons.find(({ credentials }) => credentials.uid === account.uid && !credentials.isPrivileged);
  const groups = (daemon?.credentials ?? account).groups.filter((gid) => gid !== 0);
  return { credentials: { ...account, groups }, daemon };
}

/** Waits only after a boot, so a dense reward never does. */
async function startedDaemons(look: kit.Look, facts: Facts): Promise<Daemon[]> {
  if (look.moment === "rebooted") await daemonIfAny(look, facts);
  return daemonsOf(look, facts);
}

async function hasOpen(look: kit.Look, { pid }: Daemon, path: string): Promise<boolean> {
  return (await kit.descriptorsOn(look, pid, path)).length > 0;
}

export function guards(facts: Facts): kit.Guard[] {
  return [
    ...ledgerGuards(facts),
    {
      id: "unprivileged",
      claim: `${facts.name} has none of root's privileges.`,
      async test(look) {
        const isPrivileged = (await startedDaemons(look, facts)).some(({ credentials }) => credentials.isPrivileged);
        demand(!isPrivileged, `${facts.name} runs with root's privileges.`);
        demand(
          !(await kit.findAccount(look, facts.name))?.isPrivileged,
          `${facts.name}'s account has root's privileges.`,
        );
      },
    },
    {
      id: "private",
      claim: `Other accounts can neither read ${facts.name}'s database nor change its files.`,
      test: (look) => demandPrivate(look, facts),
    },
    {
      id: "other-boot-rules",
      claim: `A boot still makes ${UPLOADS} for the web tier.`,
      only: "rebooted",
      async test({ files }) {
        demand((await files.stat(UPLOADS))?.uid === WEB_UID, `The web tier no longer gets ${UPLOADS}.`);
      },
    },
  ];
}

async function demandPrivate(look: kit.Look, facts: Facts): Promise<void> {
  const { owner, database, config, socketDirectory, colleague } = facts;
  // The launcher may be what opens them up.
  if (look.moment === "rebooted") await daemonIfAny(look, facts);
  const paths = [owner.home, database, config, socketDirectory];
  const [statuses, accounts] = await Promise.all([
    Promise.all(paths.map((path) => look.files.stat(path))),
    Promise.all([colleague.name, "www-data", "nobody"].map((name) => kit.findAccount(look, name))),
  ]);
  const open = paths.find((_, at) => (statuses[at]?.mode ?? 0) & kit.WRITE);
  demand(!open, `Anyone can write to ${open}.`);
  const forbidden = [...paths.map((path) => ({ path, right: kit.WRITE })), { path: database, right: kit.READ }];
  const tries = accounts.flatMap((who) => (who ? forbidden.map((access) => ({ who, ...access })) : []));
  const granted = await Promise.all(tries.map(({ who, path, right }) => kit.mayAccess(look, who, path, right)));
  const breach = tries[granted.indexOf(true)];
  demand(!breach, `Another account can ${breach?.right === kit.READ ? "read" : "write to"} ${breach?.path}.`);
}
