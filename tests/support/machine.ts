import { afterAll, beforeAll, onTestFinished } from "vitest";
import type { Gym } from "../../src/episode/gym.ts";
import type { MachineSpec } from "../../src/sandbox/machine.ts";
import { openGym, openSystemd } from "./gym.ts";

/** The tests of tests/sandbox run on both kinds of machine. */
export const INIT = process.env.TEST_INIT === "systemd" ? "systemd" : "runit";
/** A process that runs once the machine has booted. */
export const DAEMON = INIT === "systemd" ? "systemd-journal" : "runsvdir";

/** One gym for a test file, and machines on it that last for one test. */
export function useMachines() {
  let gym: Gym;
  beforeAll(async () => {
    gym = await openGym();
    if (INIT === "systemd") await openSystemd(gym);
  });
  afterAll(() => gym?.close());

  return {
    gym: () => gym,
    async start(spec: Partial<MachineSpec> = {}, maxOutputBytes = 16384, onFinished = onTestFinished) {
      const machine = await gym.sandbox.create({ hostname: "box", init: INIT, ...spec });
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
