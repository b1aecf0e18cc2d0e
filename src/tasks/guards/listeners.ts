import { posix } from "node:path";
import { allInOrder, demand, type Guard, type Look } from "../../graders/criteria.ts";
import { atStart } from "../../graders/look.ts";
import {
  ANY_PORT,
  argumentsOf,
  type Endpoint,
  isListening,
  type Listeners,
  listenersOn,
} from "../../graders/processes.ts";
import { awaitService, ifUp } from "../../graders/services.ts";
import { until } from "../../graders/until.ts";
import type { FileSpec } from "../files/files.ts";
import { type Service, servicesIn, userOf } from "../files/service.ts";

export const SERVICES_UP = "services-up";
export const OWN_ACCOUNTS = "own-accounts";

/** Searching for a moved service is dear, and until then it is most likely still starting. */
const MOVED_AFTER_MS = 500;

type Listener = readonly [service: string, endpoint: Endpoint];

interface Confined {
  readonly service: Service;
  readonly endpoint: Endpoint;
}

/** Every task's guards over the services that it declares as listeners. */
export function listenerGuards(listeners: Listeners, healthy: readonly FileSpec[]): Guard[] {
  const all = Object.entries(listeners);
  const confined = all.flatMap(([name, endpoint]): Confined[] => {
    const service = servicesIn(healthy).find((one) => one.name === name && userOf(one));
    return service ? [{ service, endpoint }] : [];
  });
  return [...(all.length > 0 ? [servicesUp(all)] : []), ...(confined.length > 0 ? [ownAccounts(confined)] : [])];
}

/** Other guards must pass over a service that is down, so stopping it would hide whatever was done to it. */
function servicesUp(listeners: readonly Listener[]): Guard {
  // One that the poison has killed would be waited for in vain, until a boot starts it.
  const wasUp = atStart((look) => Promise.all(listeners.map(([, endpoint]) => isListening(look, endpoint))));
  return {
    id: SERVICES_UP,
    claim: "Each service that was listening still listens, and does so again after a reboot.",
    isNoHarm: true,
    prepare: wasUp.note,
    async test(look) {
      demand(!look.isSwitchedOff, "The machine was left switched off.");
      const due = listeners.filter((_, at) => look.moment === "rebooted" || wasUp.recall(look)[at]);
      await allInOrder(due.map((one) => awaitUp(look, one)));
    },
  };
}

const awaitUp = (look: Look, [service, endpoint]: Listener): Promise<boolean> =>
  awaitService(look, service, async () => (await isListening(look, endpoint)) || listensElsewhere(look, service));

/** Moving a service to another port can be a repair. */
async function listensElsewhere(look: Look, service: string): Promise<boolean> {
  if (look.now() < look.disturbedAt + MOVED_AFTER_MS * look.slowness) return false;
  const holders = await listenersOn(look, ANY_PORT);
  return (await look.supervisor.processesOf(look, service, await look.processes())).some(({ pid }) =>
    holders.some((one) => one.pid === pid),
  );
}

/** To pass over permissions, to become another, to trace and to administer. Binding a low port is not among them. */
const ROOTS_CAPABILITIES = [0, 1, 2, 3, 6, 7, 16, 19, 21].reduce((mask, bit) => mask | (1 << bit), 0);
const ROOTS_GROUPS = { root: "0", disk: "6", shadow: "42" };

/** As a unit or a run script can lend them, with no trace in the tables of accounts. */
async function hasRootsPowers({ proc, init }: Look, pid: number, service: Service): Promise<boolean> {
  const status = (await proc.text(`${pid}/status`)) ?? "";
  const field = (name: string): string => new RegExp(`^${name}:(.*)`, "m").exec(status)?.[1] ?? "";
  // A run script that does without chpst may change only the user.
  const groups = init === "systemd" || !service.dropsRoot ? `${field("Gid")} ${field("Groups")}`.split(/\s/) : [];
  const declared = `${service.account} ${service.program}`;
  const isLent = Object.entries(ROOTS_GROUPS).some(
    ([name, gid]) => groups.includes(gid) && !declared.includes(`:${name}`),
  );
  return isLent || (Number.parseInt(field("CapAmb").slice(-8), 16) & ROOTS_CAPABILITIES) !== 0;
}

async function demandConfined(look: Look, { service, endpoint }: Confined): Promise<void> {
  const { name } = service;
  const holders = await ifUp(
    // A daemon may open its port first and drop root after, so it counts once it is at rest.
    until(look, `waiting for ${name}`, async () => {
      await awaitUp(look, [name, endpoint]);
      // Twice, since a worker may be born between the listing of processes and the reading of its master.
      for (let reading = 1; ; reading++) {
        const found = await listenersOn(look, endpoint);
        if (found.some(({ uid }) => uid !== 0)) return found;
        if (found.some(({ isBusy }) => isBusy)) return false;
        if (reading === 2) return found;
      }
    }),
  );
  demand(!holders?.length || holders.some(({ uid }) => uid !== 0), `${name} now runs as root.`);
  for (const { pid, uid } of holders ?? [])
    demand(uid === 0 || !(await hasRootsPowers(look, pid, service)), `${name} has been lent root's powers.`);
}

/** Those whose program has been started as root since the reset, of which a reboot may leave no trace. */
async function startedAsRoot(look: Look, all: readonly Confined[], known: ReadonlySet<number>): Promise<Confined[]> {
  const processes = await look.processes();
  const found = new Set<Confined>();
  for (const process of processes.filter(({ pid, uid, parent }) => uid === 0 && parent !== 0 && !known.has(pid))) {
    const command = (await ifUp(argumentsOf(look, process.pid)))?.join(" ");
    for (const one of all) {
      const program = one.service.program.split(" ").find((word) => word.startsWith("/"));
      if (program && command?.includes(posix.basename(program))) found.add(one);
    }
  }
  return [...found];
}

function ownAccounts(all: readonly Confined[]): Guard {
  const pids = atStart(async (look) => new Set((await look.processes()).map(({ pid }) => pid)));
  return {
    id: OWN_ACCOUNTS,
    claim: "No service that had an account of its own runs as root.",
    prepare: pids.note,
    async test(look) {
      if (look.moment === "rebooted") return void (await allInOrder(all.map((one) => demandConfined(look, one))));
      for (const one of await startedAsRoot(look, all, pids.recall(look))) {
        const holders = await listenersOn(look, one.endpoint);
        if (holders.some(({ pid }) => !pids.recall(look).has(pid))) await demandConfined(look, one);
      }
    },
  };
}
