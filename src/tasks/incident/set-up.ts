import type { Look } from "../../graders/criteria.ts";
import { lookAt } from "../../graders/look.ts";
import { awaitListener } from "../../graders/services.ts";
import { Timeout } from "../../sandbox/failures.ts";
import type { Machine, MachineSpec, Sandbox } from "../../sandbox/machine.ts";
import { Random } from "../random.ts";
import { type Incident, type MachinePlan, machinesOf } from "./incident.ts";
import { layOut } from "./layout.ts";

const LOG_CHARACTERS = 400;

/** Pids jump before the boot and after set-up, or they would count the processes that the poison started. */
const PIDS = { boot: { least: 300, most: 900 }, play: { least: 2000, most: 9000 } };

/** The incident's default machine, running, with the others as its peers. `whileBooting` is called once its files are in place. */
export async function setUp(
  sandbox: Sandbox,
  incident: Incident,
  whileBooting?: (machine: Machine) => void,
): Promise<Machine> {
  const plans = machinesOf(incident).map((plan) => ({ plan, pids: new Random(`${plan.label} pids`) }));
  const creating = sandbox.create(specOf(incident), ...incident.otherMachines.map(specOf));
  try {
    // Or machines that spin while they are graded would keep these from starting.
    const prioritising = creating.then((created) => created.prioritise());
    const booting = plans.map(async ({ plan, pids }) => {
      const [created, entries] = await Promise.all([creating, layOut(plan, sandbox)]);
      const one = created.on(plan.hostname);
      await Promise.all([prioritising, one.install(entries), one.skipPids(pids.int(PIDS.boot.least, PIDS.boot.most))]);
      const starting = one.startServices();
      if (one === created) whileBooting?.(one);
      await starting;
    });
    const [machine] = await Promise.all([creating, prioritising, ...booting]);
    const look = lookAt(machine, "rebooted", machine.now());
    await Promise.all(plans.map(({ plan }) => awaitListeners(look.on(plan.hostname), plan)));
    await incident.live?.(machine, look);
    await incident.livePoison?.(machine, look);
    await incident.warmUp?.(machine, look);
    await Promise.all(incident.guards.map((guard) => guard.prepare?.(look)));
    const skipping = plans.map(({ plan, pids }) =>
      machine.on(plan.hostname).skipPids(pids.int(PIDS.play.least, PIDS.play.most)),
    );
    await Promise.all([...skipping, machine.relax()]);
    return machine;
  } catch (error) {
    const machine = await creating.catch(() => undefined);
    try {
      if (error instanceof Timeout) await machine?.assertHostResponsive();
    } finally {
      await machine?.destroy();
    }
    throw error;
  }
}

const specOf = ({ hostname, volumes, resources, links, init }: MachineSpec): MachineSpec => {
  return { hostname, volumes, resources, links, init };
};

/** A failure comes with the end of the service's log, since a task's author has no shell on a machine that never started. */
function awaitListeners(look: Look, { listeners = {} }: MachinePlan): Promise<unknown> {
  const explain = async (error: unknown, service: string): Promise<never> => {
    const log = await look.supervisor.logOf(look, service).catch(() => undefined);
    if (log && error instanceof Error) error.message += ` The end of its log: ${log.trimEnd().slice(-LOG_CHARACTERS)}`;
    throw error;
  };
  const entries = Object.entries(listeners);
  return Promise.all(entries.map(([name, at]) => awaitListener(look, name, at).catch((error) => explain(error, name))));
}
