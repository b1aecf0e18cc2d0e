import { afterAll, beforeAll, onTestFinished } from "vitest";
import type { Gym } from "../../src/episode/gym.ts";
import type { MachineSpec } from "../../src/sandbox/machine.ts";
import { openGym } from "./gym.ts";

/** One gym for a test file, and machines on it that last for one test. */
export function useMachines() {
  let gym: Gym;
  beforeAll(async () => {
    gym = await openGym();
  });
  afterAll(() => gym?.close());

  return {
    gym: () => gym,
    async start(spec: Partial<MachineSpec> = {}, maxOutputBytes = 16384, onFinished = onTestFinished) {
      const machine = await gym.sandbox.create({ hostname: "box", ...spec });
      onFinished(() => machine.destroy());
      await machine.startServices();
      const shell = machine.openShell(maxOutputBytes);
      const run = (command: string, timeoutMs = 20_000 * machine.slowness) => shell.run(command, timeoutMs);
      return {
        machine,
        shell,
        run,
        /** For a command that is meant to be cut off, after it has had time to get going. */
        runBriefly: (command: string) => run(command, 700 * machine.slowness),
        out: async (command: string) => (await run(command)).stdout,
      };
    },
  };
}
