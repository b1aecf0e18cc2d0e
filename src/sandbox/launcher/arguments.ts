// A grader often hands a probe what it has read on the machine. A value that no probe can take is the machine's fault.
import { isIPv4 } from "node:net";
import { MachineFailure } from "../failures.ts";

const MOST_ID = 65_535;
const MOST_PORT = 65_535;
const MOST_PID = 2 ** 22;

function inRange(what: string, value: number, least: number, most: number): number {
  if (Number.isInteger(value) && value >= least && value <= most) return value;
  throw new MachineFailure(`${value} is not ${what}`);
}

export const validId = (id: number): number => inRange("the id of a user or a group", id, 0, MOST_ID);
export const validPort = (port: number): number => inRange("a port", port, 0, MOST_PORT);
export const validPid = (pid: number): number => inRange("a pid", pid, 1, MOST_PID);

export function validHost(host: string): string {
  if (isIPv4(host)) return host;
  throw new MachineFailure(`${host.slice(0, 64)} is not an IPv4 address`);
}
