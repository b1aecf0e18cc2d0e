// All that a task is written with. Outside the checkout this is "rootgym/kit".
export * from "../graders/access.ts";
export { unpacked } from "../graders/bounded.ts";
export * from "../graders/challenge.ts";
export {
  allInOrder,
  type Check,
  demand,
  demandAtAnySpeed,
  type Guard,
  type Look,
  type Moment,
  Unmet,
} from "../graders/criteria.ts";
// Older names, which stay.
export type { Key, RootCause, RootCause as Fault } from "../graders/diagnosis/key.ts";
export * from "../graders/drills.ts";
export { atStart, oncePerLook } from "../graders/look.ts";
export * from "../graders/network.ts";
export * from "../graders/processes.ts";
export * from "../graders/restarts.ts";
export { type ServiceStatus, serviceStatus, supervisorOf } from "../graders/runit.ts";
export * from "../graders/services.ts";
export * from "../graders/until.ts";
export {
  MachineFailure,
  MachineFailure as MachineFault,
  SystemCallFailure,
  SystemCallFailure as Refusal,
  Timeout,
} from "../sandbox/failures.ts";
export type { Entry } from "../sandbox/files.ts";
export type { Address, Machine, MachineSpec, Probes, RunResult, Volume } from "../sandbox/machine.ts";
export type { Link, PortState } from "../sandbox/network.ts";
export { ancestorsOf, type ProcessInfo } from "../sandbox/processes.ts";
export { quote } from "../sandbox/shell/script.ts";
export * from "./files/accounts.ts";
export * from "./files/compiled.ts";
export * from "./files/files.ts";
export * from "./files/from-image.ts";
export { type Service, service } from "./files/service.ts";
export * as systemd from "./files/units.ts";
export { REST_OF_HOST } from "./guards/general/guard.ts";
export * from "./guards/kept-files.ts";
export { OWN_ACCOUNTS } from "./guards/listeners.ts";
export * from "./guards/postgres.ts";
export { interfacesFile } from "./incident/access.ts";
export type {
  Incident,
  IncidentDefinition,
  IncidentDefinition as Story,
  MachineDefinition,
  Ticket,
} from "./incident/incident.ts";
export { type Lie, misreporting, quietLogs, READERS, roomyDisks } from "./incident/lies.ts";
export * from "./incident/task.ts";
export { WHOLE_MACHINE as WHOLE_HOST } from "./incident/task.ts";
export { type Unweighted, weigh } from "./incident/weights.ts";
export * from "./random.ts";
export * from "./scripts.ts";
export { steps as play } from "./scripts.ts";
export { bootHookPaths } from "./services/boot-hooks.ts";
export * from "./services/certificates.ts";
export * from "./services/check-pace.ts";
export * from "./services/cron.ts";
export * from "./services/crontabs.ts";
export * from "./services/dnsmasq.ts";
export * from "./services/firewall.ts";
export * from "./services/haproxy.ts";
export * as logins from "./services/logins.ts";
export * as logrotate from "./services/logrotate.ts";
export * from "./services/many-files.ts";
export * from "./services/nginx.ts";
export * as packages from "./services/packages.ts";
export * from "./services/peers.ts";
export * from "./services/pool.ts";
export * as postgres from "./services/postgres.ts";
export * from "./services/python/python.ts";
export * as redis from "./services/redis.ts";
export * from "./services/ssh.ts";
export * from "./services/ssh-admission.ts";
export * from "./services/volumes.ts";
export * as sites from "./site/kit.ts";
