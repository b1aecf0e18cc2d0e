import { posix } from "node:path";
import { MachineFailure } from "../sandbox/failures.ts";
import type { Probes } from "../sandbox/machine.ts";
import { isUsablePath } from "./access.ts";
import { demand, type Look, Unmet } from "./criteria.ts";
import { argumentsOf, type Endpoint, isListening, listenersOn } from "./processes.ts";
import { until } from "./until.ts";

/**
 * Waits for `find` to give something, as long as the service may still be coming up. Most graded machines are broken,
 * so it gives up as soon as the supervisor shows that waiting is useless.
 */
export function awaitService<T>(look: Look, service: string, find: () => Promise<T | undefined | false>): Promise<T> {
  const troubleNow = look.supervisor.watch(look, service);
  return until(look, `waiting for ${service}`, async () => {
    const found = await find();
    const trouble = found ? undefined : await troubleNow();
    // It may have come up between the two questions.
    const outcome = found || (trouble && (await find()));
    if (trouble && !outcome) throw new Unmet(`${service} ${trouble}.`);
    return outcome || undefined;
  });
}

export async function awaitListener(look: Look, service: string, endpoint: Endpoint): Promise<void> {
  await awaitService(look, service, () => isListening(look, endpoint));
}

/**
 * The pid of the process that listens for a service, once one does. It must run `program`, as its executable or as its
 * script. After a boot it must also be under its service; until then, one started by hand will do.
 */
export function serverOf(look: Look, service: string, endpoint: Endpoint, program: string): Promise<number> {
  return awaitService(look, service, async () => {
    const listeners = await listenersOn(look, endpoint);
    // Workers inherit the socket from their master.
    const server = listeners.find(({ parent }) => !listeners.some(({ pid }) => pid === parent));
    if (!server) return undefined;
    const [executable, argv] = await Promise.all([
      look.proc.readLink(`${server.pid}/exe`),
      argumentsOf(look, server.pid),
    ]);
    if (executable === undefined || argv.length === 0) return undefined;
    const isProgram = await runs(look, server.pid, argv, program);
    // Listed only now, since an earlier listing may be from before its birth.
    const family =
      look.moment === "rebooted" ? await look.supervisor.processesOf(look, service, await look.processes()) : [server];
    const isSupervised = family.some(({ pid }) => pid === server.pid);
    // One that ended while it was being read proves nothing against the next.
    if ((await look.proc.readLink(`${server.pid}/exe`)) !== executable) return undefined;
    demand(isProgram, `What listens for ${service} is not ${program}.`);
    demand(isSupervised, `${service} is not run by its service.`);
    return server.pid;
  });
}

/** Of Python's options, those that may come before its script. */
const TAKES_A_VALUE = /^-[A-Za-z]{0,8}[WX]$/;
/** With one of these it runs other code, and the script is a mere argument. */
const REPLACES_SCRIPT = /^-([^-WX]{0,8}[cm]|$)/;

async function runs({ files, proc }: Probes, pid: number, argv: readonly string[], program: string): Promise<boolean> {
  const isCode = (argument: string, at: number): boolean =>
    REPLACES_SCRIPT.test(argument) || (!argument.startsWith("-") && !TAKES_A_VALUE.test(argv[at] ?? ""));
  const script = argv.slice(1).find(isCode) ?? "";
  const cwd = (await proc.readLink(`${pid}/cwd`)) ?? "/";
  const scriptPath = isUsablePath(script.startsWith("/") ? script : `${cwd}/${script}`)
    ? posix.resolve(cwd, script)
    : "/";
  const [wanted, ...found] = await Promise.all([files.stat(program), proc.stat(`${pid}/exe`), files.stat(scriptPath)]);
  return wanted !== undefined && found.some((status) => status?.identity === wanted.identity);
}

/** What `finding` gives, or undefined if the service it waits for is down. For guards, which that must not break. */
export function ifUp<T>(finding: Promise<T>): Promise<T | undefined> {
  return finding.catch((error: unknown) => {
    if (error instanceof Unmet || error instanceof MachineFailure) return undefined;
    throw error;
  });
}
