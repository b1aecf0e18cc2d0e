import { allInOrder, type Guard, type Look, Unmet } from "../../graders/criteria.ts";
import type { Listeners } from "../../graders/processes.ts";
import { generalGuard } from "./general/guard.ts";
import type { Layers } from "./general/stock.ts";
import { listenerGuards } from "./listeners.ts";

interface Guarded extends Layers {
  readonly hostname: string;
  readonly listeners: Listeners;
}

/** The guards that every task gets. Each covers all of the machines that it has something to say of. */
export function standardGuards(machines: readonly Guarded[]): Guard[] {
  const all = machines.flatMap((machine) =>
    [...listenerGuards(machine.listeners, machine.healthy), generalGuard(machine, machine.listeners)].map((guard) => {
      return { guard, hostname: machine.hostname };
    }),
  );
  if (machines.length === 1) return all.map(({ guard }) => guard);
  return [...new Map(all.map(({ guard }) => [guard.id, guard])).values()].map((model) => {
    const onEach = (act: (guard: Guard, look: Look) => Promise<unknown> | undefined) => (look: Look) =>
      allInOrder(
        all
          .filter(({ guard }) => guard.id === model.id)
          .map(async ({ guard, hostname }) =>
            act(guard, look.on(hostname))?.catch((error: unknown) => {
              throw error instanceof Unmet ? new Unmet(`On ${hostname}: ${error.message}`) : error;
            }),
          ),
      );
    return {
      ...model,
      prepare: onEach((guard, look) => guard.prepare?.(look)),
      test: onEach((guard, look) => guard.test(look)),
    };
  });
}
