// What a check may put an incident's machines through. A guard that uses one of these says `isDrill`.
import { allInOrder, type Look } from "./criteria.ts";

/** Every machine that the agent can enter, all at once. */
export const rebootAll = (look: Look): Promise<void> =>
  allInOrder(look.hostnames.map((name) => look.on(name).reboot()));

/** Cuts the machine's power for the length of `work`, and boots it afterwards. */
export async function whileOff<T>(look: Look, work: () => Promise<T>): Promise<T> {
  await look.powerOff();
  try {
    return await work();
  } finally {
    await look.ensureUp();
  }
}

/** Unplugs the machine from one network for the length of `work`. */
export async function whileCut<T>(look: Look, network: string, work: () => Promise<T>): Promise<T> {
  await look.setPort(network, { isUp: false });
  try {
    return await work();
  } finally {
    await look.setPort(network, { isUp: true });
  }
}
