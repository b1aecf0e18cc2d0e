import { lookAt } from "../../graders/look.ts";
import type { Host, Machine } from "../../sandbox/machine.ts";
import { layOut } from "./layout.ts";
import { Random } from "./random.ts";
import type { Incident } from "./task.ts";

/** A running machine with the incident on it. `whileBooting` is called once its files are in place. */
export async function setUp(
  host: Host,
  incident: Incident,
  whileBooting?: (machine: Machine) => void,
): Promise<Machine> {
  const creating = host.create(incident.machine);
  try {
    const random = new Random(`${incident.label} layout`);
    const specs = [...incident.healthy, ...incident.poison];
    const [machine, entries] = await Promise.all([creating, layOut(specs, random, host)]);
    await machine.install(entries);
    const booting = machine.startServices();
    whileBooting?.(machine);
    await booting;
    await incident.live(machine, {
      look: lookAt(machine, "rebooted", machine.now()),
      isPoisoned: incident.poison.length > 0,
    });
    return machine;
  } catch (error) {
    await creating.then((machine) => machine.destroy()).catch(() => {});
    throw error;
  }
}
