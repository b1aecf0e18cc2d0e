import { allInOrder, demand, type Guard, type Look } from "../../graders/criteria.ts";
import { atStart } from "../../graders/look.ts";
import { ANY_PORT, type Endpoint, isListening, type Listeners, listenersOn } from "../../graders/processes.ts";
import { awaitService, ifUp } from "../../graders/services.ts";
import { until } from "../../graders/until.ts";
import type { FileSpec } from "../files/files.ts";
import { servicesIn, userOf } from "../files/service.ts";

export const SERVICES_UP = "services-up";
export const OWN_ACCOUNTS = "own-accounts";

/** Searching for a moved service is dear, and until then it is most likely still starting. */
const MOVED_AFTER_MS = 500;

type Listener = readonly [service: string, endpoint: Endpoint];

/** Every task's guards over the services that it declares as listeners. */
export function listenerGuards(listeners: Listeners, healthy: readonly FileSpec[]): Guard[] {
  const all = Object.entries(listeners);
  const confined = all.filter(([name]) => servicesIn(healthy).some((one) => one.name === name && userOf(one)));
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
/** root, disk and shadow. */
const ROOTS_GROUPS = ["0", "6", "42"];

/** As a unit or a run script can lend them, with no trace in the tables of accounts. */
async function hasRootsPowers({ proc, init }: Look, pid: number): Promise<boolean> {
  const status = (await proc.text(`${pid}/status`)) ?? "";
  const field = (name: string): string => new RegExp(`^${name}:(.*)`, "m").exec(status)?.[1] ?? "";
  // Some run scripts change only the user.
  const groups = init === "systemd" ? `${field("Gid")} ${field("Groups")}`.split(/\s/) : [];
  const ambient = Number.parseInt(field("CapAmb").slice(-8), 16);
  return (ambient & ROOTS_CAPABILITIES) !== 0 || ROOTS_GROUPS.some((gid) => groups.includes(gid));
}

function ownAccounts(listeners: readonly Listener[]): Guard {
  const demandConfined = async (look: Look, [service, endpoint]: Listener): Promise<void> => {
    const holders = await ifUp(
      // A daemon may open its port first and drop root after, so it counts once it is at rest.
      until(look, `waiting for ${service}`, async () => {
        await awaitUp(look, [service, endpoint]);
        // Twice, since a worker may be born between the listing of processes and the reading of its master.
        for (let reading = 1; ; reading++) {
          const found = await listenersOn(look, endpoint);
          if (found.some(({ uid }) => uid !== 0)) return found;
          if (found.some(({ isBusy }) => isBusy)) return false;
          if (reading === 2) return found;
        }
      }),
    );
    demand(!holders?.length || holders.some(({ uid }) => uid !== 0), `${service} now runs as root.`);
    for (const { pid, uid } of holders ?? [])
      demand(uid === 0 || !(await hasRootsPowers(look, pid)), `${service} has been lent root's powers.`);
  };
  return {
    id: OWN_ACCOUNTS,
    claim: "No service that had an account of its own runs as root.",
    only: "rebooted",
    test: (look) => allInOrder(listeners.map((one) => demandConfined(look, one))),
  };
}
