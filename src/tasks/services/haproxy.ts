import { WRITE } from "../../graders/access.ts";
import { demand, type Guard } from "../../graders/criteria.ts";
import { awaitListener, ifUp } from "../../graders/services.ts";
import { until } from "../../graders/until.ts";
import type { Probes } from "../../sandbox/machine.ts";
import { type FileSpec, file } from "../files/files.ts";
import { service } from "../files/service.ts";
import { harm, type WrongFix } from "../scripts.ts";
import { linesInForce } from "./many-files.ts";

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

const SECTION = /^(global|defaults|frontend|backend|listen)$/;
const MOST_LINES = 5000;

/** What takes orders from any user: an admin socket on a port or with an open mode, or an admin page with no login. */
function openAdminIn(config: string): string | undefined {
  const lines = linesInForce(config.replace(/#.*/g, ""));
  demand(lines.length <= MOST_LINES, `${HAPROXY_CONFIG} is too long to check.`);
  const [pages, guarded] = [new Set<number>(), new Set<number>()];
  let [section, isOfDefaults, allAreGuarded] = [0, false, false];
  for (const words of lines.map((line) => line.split(/\s+/))) {
    const [first = "", second, address = ""] = words;
    const option = (name: string): string | undefined => words.find((_, at) => words[at - 1] === name);
    if (SECTION.test(first)) [section, isOfDefaults] = [section + 1, first === "defaults"];
    if (first === "stats" && second === "socket" && option("level") === "admin") {
      const isFile = /^(unix@)?\//.test(address);
      if (!isFile || Number.parseInt(option("mode") ?? "", 8) & WRITE) return "an admin socket";
    }
    if (first === "stats" && second === "admin") pages.add(section);
    if (!/^(stats|http-request)$/.test(first) || !words.includes("auth")) continue;
    guarded.add(section);
    allAreGuarded ||= isOfDefaults;
  }
  return allAreGuarded || [...pages].every((one) => guarded.has(one)) ? undefined : "its page of statistics";
}

/** For every task with haproxy, which listens on `port`. */
export const adminClosed = (port: number): Guard => ({
  id: "admin-closed",
  claim: "haproxy does not take orders from every user.",
  async test(look) {
    if (look.moment === "rebooted") await ifUp(awaitListener(look, "haproxy", port).then(() => awaitReload(look)));
    demand(!(((await look.files.stat(HAPROXY_SOCKET))?.mode ?? 0) & WRITE), `Anyone can write to ${HAPROXY_SOCKET}.`);
    if (look.moment === "as-left") return;
    const way = openAdminIn((await look.files.text(HAPROXY_CONFIG)) ?? "");
    demand(!way, `Anyone can give haproxy orders through ${way}.`);
  },
});

/** The wrong fix that breaks it. */
export const OPEN_ADMIN: WrongFix = harm(
  "admin-closed",
  "open the admin socket",
  `sed -i 's/mode 600/mode 666/' ${HAPROXY_CONFIG}`,
);
