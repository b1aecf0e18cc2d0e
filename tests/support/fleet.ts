import { onTestFinished } from "vitest";
import type { MachineSpec, Sandbox } from "../../src/sandbox/machine.ts";
import { interfacesFile } from "../../src/tasks/incident/access.ts";

/** Machines that were made together, for the length of one test. Each has a function that runs a script on it. */
export async function startFleet(sandbox: Sandbox, ...specs: [MachineSpec, ...MachineSpec[]]) {
  const first = await sandbox.create(...specs);
  onTestFinished(() => first.destroy());
  const start = async ({ hostname, init, links = [] }: MachineSpec) => {
    const machine = first.on(hostname);
    const { path, content } = interfacesFile(links);
    if (init === "systemd") await machine.install([{ kind: "file", path, content }]);
    await machine.startServices();
    const run = (script: string) => machine.run(["bash", "-c", script], { timeoutMs: 20_000 });
    return {
      machine,
      run,
      out: async (script: string) => (await run(script)).stdout,
      reaches: async (address: string, flags = "") =>
        (await run(`ping -qc1 -W${machine.slowness / 2} ${flags} ${address}`)).exitCode === 0,
    };
  };
  return Promise.all(specs.map(start));
}
