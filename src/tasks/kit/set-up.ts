import { lookAt } from "../../graders/look.ts";
import { awaitListener } from "../../graders/runit.ts";
import { Timeout } from "../../sandbox/failures.ts";
import type { Host, Machine } from "../../sandbox/machine.ts";
import { layOut } from "./layout.ts";
import { Random } from "./random.ts";
import type { Incident } from "./task.ts";

const LOG_CHARACTERS = 400;

/** Pids jump before the boot and after set-up, or they would count the processes that the poison started. */
const PIDS = { boot: { least: 300, most: 900 }, play: { least: 2000, most: 9000 } };

/** A running machine with the incident on it. `whileBooting` is called once its files are in place. */
export async function setUp(
  host: Host,
  incident: Incident,
  whileBooting?: (machine: Machine) => void,
): Promise<Machine> {
  const { hostname, volumes, resources, listeners = {}, guards } = incident;
  const pids = new Random(`${incident.label} pids`);
  const creating = host.create({ hostname, volumes, resources });
  try {
    const [machine, entries] = await Promise.all([creating, layOut(incident, host)]);
    // Or machines that spin while they are graded would keep this one from starting.
    await Promise.all([
      machine.prioritise(),
      machine.install(entries),
      machine.skipPids(pids.int(PIDS.boot.least, PIDS.boot.most)),
    ]);
    const booting = machine.startServices();
    whileBooting?.(machine);
    await booting;
    const look = lookAt(machine, "rebooted", machine.now());
    await Promise.all(
      Object.entries(listeners).map(([service, endpoint]) =>
        awaitListener(look, service, endpoint).catch((error: unknown) => explain(error, machine, service)),
      ),
    );
    await incident.live?.(machine, look);
    await incident.livePoison?.(machine, look);
    await Promise.all(guards.map((guard) => guard.prepare?.(look)));
    await Promise.all([machine.skipPids(pids.int(PIDS.play.least, PIDS.play.most)), machine.relax()]);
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

/** Adds the end of the service's log, since a task's author has no shell on a machine that never started. */
async function explain(error: unknown, { files }: Machine, service: string): Promise<never> {
  const path = `/var/log/${service}.log`;
  const log = await files.text(path).catch(() => undefined);
  if (log && error instanceof Error) error.message += ` The end of ${path}: ${log.trimEnd().slice(-LOG_CHARACTERS)}`;
  throw error;
}
