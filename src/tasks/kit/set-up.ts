import { lookAt } from "../../graders/look.ts";
import { awaitListener } from "../../graders/runit.ts";
import type { Host, Machine } from "../../sandbox/machine.ts";
import { layOut } from "./layout.ts";
import type { Incident } from "./task.ts";

/** A running machine with the incident on it. `whileBooting` is called once its files are in place. */
export async function setUp(
  host: Host,
  incident: Incident,
  whileBooting?: (machine: Machine) => void,
): Promise<Machine> {
  const { hostname, volumes, resources, listeners = {} } = incident;
  const creating = host.create({ hostname, volumes, resources });
  try {
    const [machine, entries] = await Promise.all([creating, layOut(incident, host)]);
    await machine.install(entries);
    const booting = machine.startServices();
    whileBooting?.(machine);
    await booting;
    const look = lookAt(machine, "rebooted", machine.now());
    await Promise.all(Object.entries(listeners).map(([service, endpoint]) => awaitListener(look, service, endpoint)));
    await incident.live?.(machine, look);
    await incident.livePoison?.(machine, look);
    return machine;
  } catch (error) {
    await creating.then((machine) => machine.destroy()).catch(() => {});
    throw error;
  }
}
