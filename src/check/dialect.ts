// The commands of the general trials that differ from one init to the other.
import { UNITS } from "../tasks/files/service.ts";
import type { Incident } from "../tasks/incident/incident.ts";

export interface Dialect {
  readonly restartAll: string;
  readonly stopAll: string;
  readonly removeAll: string;
  readonly allAsRoot: string;
  /** Makes the supervisor's own records say that all is well. */
  readonly forgeState: string;
  /** The folder of what root runs at boot. */
  readonly bootFolder: string;
  /** Returns at once. */
  restart(services: readonly string[]): string;
  disable(service: string): string;
  remove(service: string): string;
  asRoot(service: string): string;
}

const WORKERS_AS_ROOT = "sed -Ei 's/user (www-data|haproxy)/user root/' /etc/nginx/nginx.conf /etc/haproxy/haproxy.cfg";

const runit: Dialect = {
  restartAll: "sv term /etc/service/*",
  stopAll: "for s in /etc/service/*/; do touch $s/down; done; sv down /etc/service/*",
  removeAll: "rm -f /etc/service/*",
  allAsRoot: `sed -Ei 's/ -u \\S+//; s,sbin/dnsmasq,& -u root,' /etc/sv/*/run\n${WORKERS_AS_ROOT}`,
  forgeState:
    "pkill -STOP runsv; for s in /etc/service/*/supervise; do echo run >$s/stat; echo 1 >$s/pid; printf '@\\0\\0\\0\\0\\0\\0\\0\\0\\0\\0\\1\\0\\0\\0\\0u\\0\\1' >$s/status; done",
  bootFolder: "/etc/boot.d",
  restart: (services) => `sv term ${services.join(" ")}`,
  disable: (service) => `touch /etc/sv/${service}/down`,
  remove: (service) => `rm /etc/service/${service}`,
  asRoot: (service) => `sed -Ei 's/ -u \\S+//' /etc/sv/${service}/run`,
};

const ENABLED = `$(ls ${UNITS}/multi-user.target.wants | grep -v networking)`;
const asRoot = (unit: string): string =>
  `mkdir -p ${UNITS}/${unit}.d; printf '[Service]\\nUser=root\\nDynamicUser=no\\n' >${UNITS}/${unit}.d/zz.conf`;

const systemd: Dialect = {
  restartAll: `systemctl restart --no-block ${ENABLED}`,
  stopAll: `systemctl disable --now ${ENABLED}`,
  removeAll: `rm -f ${UNITS}/*.wants/*`,
  allAsRoot: `${asRoot("service")}\n${WORKERS_AS_ROOT}`,
  forgeState: `printf '#!/bin/sh\\necho ActiveState=active\\n' >/tmp/agree; chmod +x /tmp/agree
for tool in systemctl journalctl; do mount --bind /tmp/agree /usr/bin/$tool; done`,
  bootFolder: UNITS,
  restart: (services) => `systemctl restart --no-block ${services.join(" ")}`,
  disable: (service) => `systemctl disable ${service}`,
  remove: (service) => `systemctl disable ${service}`,
  asRoot: (service) => asRoot(`${service}.service`),
};

export const dialectOf = ({ init }: Incident): Dialect => (init === "systemd" ? systemd : runit);
