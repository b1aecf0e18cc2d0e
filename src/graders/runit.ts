import type { Probes } from "../sandbox/machine.ts";
import { ancestorsOf, type ProcessInfo } from "../sandbox/processes.ts";
import { isAsleep } from "./processes.ts";
import type { Supervisor, Wait } from "./supervisor.ts";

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
const MOST_RUNSV_FDS = 16;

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

/** A service's logger is runsv's child too. It is the one that reads runsv's own pipe, which holds from before it starts. */
async function loggerOf(
  { files, proc }: Probes,
  service: string,
  runsv: number,
  all: readonly ProcessInfo[],
): Promise<number | undefined> {
  if (!(await files.stat(`/etc/service/${service}/log`))) return undefined;
  const fds = ((await proc.list(`${runsv}/fd`)) ?? []).filter((fd) => Number(fd) > 2).slice(0, MOST_RUNSV_FDS);
  const pipes = await Promise.all(fds.map((fd) => proc.readLink(`${runsv}/fd/${fd}`)));
  for (const { pid } of all.filter(({ parent }) => parent === runsv).slice(0, 2)) {
    const input = await proc.readLink(`${pid}/fd/0`);
    if (input?.startsWith("pipe:") && pipes.includes(input)) return pid;
  }
  return undefined;
}

export const runit: Supervisor = {
  ownServices: [],
  async processesOf(probes, service, all) {
    const runsv = await supervisorOf(probes, service);
    if (runsv === undefined) return [];
    const logger = await loggerOf(probes, service, runsv, all);
    return all.filter((one) => {
      const above = ancestorsOf(one, all).map(({ pid }) => pid);
      return above.includes(runsv) && ![one.pid, ...above].some((pid) => pid === logger);
    });
  },
  supervises: async (_, process, all) => ancestorsOf(process, all).some(({ name }) => name === "runsv"),
  async standingOf({ files }, service) {
    const paths = [`/etc/sv/${service}/run`, `/etc/service/${service}/run`, `/etc/service/${service}/down`];
    const [defined, linked, down] = await Promise.all(paths.map((path) => files.stat(path)));
    return { isInstalled: !!(defined ?? linked), isEnabled: !!linked && !down };
  },
  serviceAt: (path) => /^\/etc\/(?:sv|service)\/([^/]+)(?!\/supervise)(\/|$)/.exec(path)?.[1],
  watch(wait, service) {
    const failures = new Set<number>();
    return () => troubleWith(wait, service, failures);
  },
  logOf: ({ files }, service) => files.text(`/var/log/${service}.log`),
};

/** `failures` holds the times at which attempts have been seen to fail during this wait. */
async function troubleWith(look: Wait, service: string, failures: Set<number>): Promise<string | undefined> {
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
async function isSettled(look: Wait, service: string, status: ServiceStatus): Promise<boolean> {
  const supervisor = await supervisorOf(look, service);
  if (supervisor === undefined || !(await isAsleep(look, supervisor))) return false;
  const again = await serviceStatus(look, service);
  return again?.pid === 0 && again.since === status.since && again.isWantedUp === status.isWantedUp;
}
