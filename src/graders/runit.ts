import { posix } from "node:path";
import { MachineFault } from "../sandbox/failures.ts";
import type { Probes } from "../sandbox/machine.ts";
import { ancestorsOf } from "../sandbox/processes.ts";
import { isUsablePath } from "./access.ts";
import { demand, type Look, Unmet } from "./criteria.ts";
import { argumentsOf, type Endpoint, isAsleep, isListening, listenersOn } from "./processes.ts";
import { until } from "./until.ts";

export interface ServiceStatus {
  /** 0 if it is not running. */
  readonly pid: number;
  readonly isWantedUp: boolean;
  /** When it last started or ended, in milliseconds by the machine's clock. */
  readonly since: number;
}

const TAI64_EPOCH = 2n ** 62n + 10n;
/** The highest that Linux gives out. */
const MOST_PID = 1 << 22;

/** runsv waits this long before restarting a service that has just died young. */
const RESTART_PAUSE_MS = 1000;
/** So many pauses after the last step, no signal of that step is still on its way. */
const QUIET_PAUSES = 3;

/** What runsv says. The machine can forge this, so it may shorten a wait but must never earn credit. */
export async function serviceStatus({ files }: Probes, service: string): Promise<ServiceStatus | undefined> {
  const path = `/etc/service/${service}/supervise/status`;
  const status = await files.read(path, 64);
  if (status?.length !== 20 || status.readUInt32LE(12) > MOST_PID) return undefined;
  const since = Number(status.readBigUInt64BE(0) - TAI64_EPOCH) * 1000 + status.readUInt32BE(8) / 1e6;
  return { since, pid: status.readUInt32LE(12), isWantedUp: status.toString("latin1", 17, 18) === "u" };
}

/** The runsv process that supervises the service. */
export async function supervisorOf(probes: Probes, service: string): Promise<number | undefined> {
  const directory = await probes.files.stat(`/etc/service/${service}`);
  if (!directory) return undefined;
  for (const { pid, name } of await probes.processes()) {
    if (name === "runsv" && (await probes.proc.stat(`${pid}/cwd`))?.identity === directory.identity) return pid;
  }
  return undefined;
}

/**
 * Waits for `find` to give something, as long as the service may still be coming up. Most graded machines are broken,
 * so it gives up as soon as runit shows that waiting is useless.
 */
export function awaitService<T>(look: Look, service: string, find: () => Promise<T | undefined | false>): Promise<T> {
  const failures = new Set<number>();
  return until(look, `waiting for ${service}`, async () => {
    const found = await find();
    const trouble = found ? undefined : await troubleWith(look, service, failures);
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
 * script. After a boot it must also be under the service's runsv; until then, one started by hand will do.
 */
export function serverOf(look: Look, service: string, endpoint: Endpoint, program: string): Promise<number> {
  return awaitService(look, service, async () => {
    const [listeners, all] = await Promise.all([listenersOn(look, endpoint), look.processes()]);
    // Workers inherit the socket from their master.
    const server = listeners.find(({ parent }) => !listeners.some(({ pid }) => pid === parent));
    if (!server) return undefined;
    const [executable, argv] = await Promise.all([
      look.proc.readLink(`${server.pid}/exe`),
      argumentsOf(look, server.pid),
    ]);
    if (executable === undefined || argv.length === 0) return undefined;
    const isProgram = await runs(look, server.pid, argv, program);
    const supervisor = look.moment === "rebooted" ? await supervisorOf(look, service) : undefined;
    const isSupervised = ancestorsOf(server, all).some(({ pid }) => pid === supervisor);
    // One that ended while it was being read proves nothing against the next.
    if ((await look.proc.readLink(`${server.pid}/exe`)) !== executable) return undefined;
    demand(isProgram, `What listens for ${service} is not ${program}.`);
    demand(isSupervised || look.moment === "as-left", `${service} is not run by its service.`);
    return server.pid;
  });
}

async function runs({ files, proc }: Probes, pid: number, argv: readonly string[], program: string): Promise<boolean> {
  const script = argv.slice(1).find((argument) => !argument.startsWith("-")) ?? "";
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
    if (error instanceof Unmet || error instanceof MachineFault) return undefined;
    throw error;
  });
}

/** `failures` holds the times at which attempts have been seen to fail during this wait. */
async function troubleWith(look: Look, service: string, failures: Set<number>): Promise<string | undefined> {
  const pausesUntil = (time: number): number => (time - look.disturbedAt) / (RESTART_PAUSE_MS * look.slowness);
  if (pausesUntil(look.now()) <= 1) return undefined;
  const status = await serviceStatus(look, service);
  if (status?.pid === 0 && !status.isWantedUp) {
    if (await isSettled(look, service, status)) return "is stopped";
  } else if (status?.pid === 0 && !failures.has(status.since)) {
    // An attempt that ended this late began after the last change, and was not a first try racing its neighbours.
    if (pausesUntil(status.since) > 1 && (await isSettled(look, service, status))) {
      failures.add(status.since);
      // A signal of the agent's can wait out runsv's pause and kill one attempt, however late a busy host makes that.
      if (look.moment === "rebooted" || failures.size > 1 || pausesUntil(status.since) > QUIET_PAUSES)
        return "keeps exiting";
    }
  }
  return (await look.files.stat(`/etc/service/${service}`)) ? undefined : "is not a service";
}

/**
 * A runsv that is about to start its service shows "not running" too, for as long as it lacks a core, and until then
 * the status may be what the last shutdown left. One that is asleep has nothing more to do.
 */
async function isSettled(look: Look, service: string, status: ServiceStatus): Promise<boolean> {
  const supervisor = await supervisorOf(look, service);
  if (supervisor === undefined || !(await isAsleep(look, supervisor))) return false;
  const again = await serviceStatus(look, service);
  return again?.pid === 0 && again.since === status.since && again.isWantedUp === status.isWantedUp;
}
