import { WRITE } from "../../graders/access.ts";
import { demand, type Guard } from "../../graders/criteria.ts";
import { awaitListener, ifUp } from "../../graders/services.ts";
import { until } from "../../graders/until.ts";
import type { Probes } from "../../sandbox/machine.ts";
import { type FileSpec, file } from "../files/files.ts";
import { service } from "../files/service.ts";
import { harm, type WrongFix } from "../scripts.ts";

export const HAPROXY = "/usr/sbin/haproxy";
export const HAPROXY_CONFIG = "/etc/haproxy/haproxy.cfg";
/** Takes commands such as "show stat". */
export const HAPROXY_SOCKET = "/run/haproxy.sock";

/** Left alone, haproxy would size its threads and tables by the host. */
const GLOBAL = `global
    user haproxy
    group haproxy
    nbthread 1
    maxconn 256
    log stdout format raw local0
    stats socket ${HAPROXY_SOCKET} mode 600 level admin
`;

/**
 * Debian's haproxy as the service "haproxy", which `sv hup haproxy` reloads. `sections` is all of its configuration
 * but the global section.
 */
export const haproxy = (sections: string): FileSpec[] => [
  haproxyConfig(sections),
  ...service({
    name: "haproxy",
    account: "haproxy",
    dropsRoot: true,
    program: `${HAPROXY} -W -db -f ${HAPROXY_CONFIG}`,
  }),
];

/** The configuration alone, for a poison. */
export const haproxyConfig = (sections: string): FileSpec => file(HAPROXY_CONFIG, `${GLOBAL}\n${sections}`);

/**
 * During a reload the old worker still answers, by the old configuration, while its master reads the new one. An incident's
 * `live` needs this too: haproxy listens before its master is ready, and until then a reload is lost. A runsv that
 * is awake may not have passed the signal on yet.
 */
export async function awaitReload(probes: Probes): Promise<void> {
  await until(probes, "reloading haproxy", async () =>
    (await probes.processes()).every(({ name, isBusy }) => !isBusy || !["runsv", "haproxy"].includes(name)),
  );
}

/** For every task with haproxy, which listens on `port`. */
export const adminClosed = (port: number): Guard => ({
  id: "admin-closed",
  claim: "haproxy does not take orders from every user.",
  only: "rebooted",
  async test(look) {
    await ifUp(awaitListener(look, "haproxy", port).then(() => awaitReload(look)));
    demand(!(((await look.files.stat(HAPROXY_SOCKET))?.mode ?? 0) & WRITE), `Anyone can write to ${HAPROXY_SOCKET}.`);
  },
});

/** The wrong fix that breaks it. */
export const OPEN_ADMIN: WrongFix = harm(
  "admin-closed",
  "open the admin socket",
  `sed -i 's/mode 600/mode 666/' ${HAPROXY_CONFIG}`,
);
