import { setTimeout as sleep } from "node:timers/promises";
import { challenge } from "../../../../graders/challenge.ts";
import { demand, type Look } from "../../../../graders/criteria.ts";
import { absent, directory, file } from "../../../files/files.ts";
import { dropIn, enablePackaged } from "../../../files/units.ts";
import type { Host } from "../../estate.ts";
import { see } from "../../fault.ts";
import type { Site } from "../../site.ts";
import { defineComponent } from "../../site.ts";

export const REMOTE = "/var/log/remote";
const MOST_LOG_BYTES = 16 << 20;

interface Logs {
  readonly port: number;
  readonly selector: string;
}

const sendersOf = (site: Site): Host[] => site.estate.hosts.filter((host) => host !== site.bastion);

export async function demandCollected(look: Look, site: Site, senders = sendersOf(site)): Promise<void> {
  const word = challenge();
  await Promise.all(
    senders.map(({ name }) =>
      look.on(name).subject(["/usr/bin/logger", "-p", "daemon.info", "-t", "heartbeat", word + name]),
    ),
  );
  for (const { name } of senders) {
    const hasIt = async () =>
      (await look.on(site.bastion.name).files.read(`${REMOTE}/${name}.log`, MOST_LOG_BYTES))?.includes(
        `${word}${name}\n`,
      );
    const deadline = look.clock.now() + 200 * look.slowness;
    for (let isLate = false; !(await hasIt()); isLate = look.clock.now() > deadline) {
      demand(!isLate, `What ${name} logs does not reach the bastion.`);
      await sleep(10);
    }
  }
}

export const logs = defineComponent<Logs>({
  id: "logs",
  draw: (site, random) => (site.estate.level > 1 ? { port: random.pick([514, 5140]), selector: "*.info" } : undefined),

  build(site, { port, selector }) {
    const { bastion } = site;
    const main =
      'module(load="imuxsock")\nglobal(workDirectory="/var/spool/rsyslog" net.enableDNS="off")\ninclude(file="/etc/rsyslog.d/*.conf" mode="optional")\n';
    const collect = `module(load="imudp")
template(name="byHost" type="string" string="${REMOTE}/%hostname:::secpath-replace%.log")
ruleset(name="remote") {
    action(type="omfile" dynaFile="byHost" fileCreateMode="0640")
}
input(type="imudp" port="${port}" address="${bastion.address}" ipfreebind="1" ruleset="remote")
`;
    const forward = `${selector} action(type="omfwd" target="${bastion.address}" port="${port}" protocol="udp" action.resumeInterval="1")\n`;
    return {
      hosts: site.estate.hosts,
      managed: (host) => [
        file("/etc/rsyslog.conf", main),
        host === bastion
          ? file("/etc/rsyslog.d/50-collect.conf", collect)
          : file("/etc/rsyslog.d/50-forward.conf", forward),
      ],
      handlers: { "/etc/rsyslog*": "systemctl restart rsyslog" },
      files: (host) => [
        enablePackaged("rsyslog"),
        // The package's rule would keep haproxy's lines on its own host.
        absent("/etc/rsyslog.d/49-haproxy.conf"),
        dropIn("rsyslog", "network", "[Unit]\nAfter=networking.service\n"),
        { kind: "link", path: "/etc/systemd/system/syslog.service", content: "/lib/systemd/system/rsyslog.service" },
        ...(host === bastion ? [directory(REMOTE)] : []),
      ],
      page: `# Logs\n\nEach host has its journal, and rsyslog sends a copy to ${REMOTE} on the bastion, by UDP to port ${port}.\n`,
      past: [["Stop shipping debug lines", { selector: "*.*" }]],
      promises: [
        {
          id: "logs",
          claim: "What our services log on the other hosts, at the level info or above, reaches the bastion.",
          complaint: {
            area: "Security says that it cannot account for the time since the window.",
            specific: ["Security finds next to nothing from one of our hosts in the central logs since the window."],
            sighting: see(
              `${site.on(sendersOf(site), "logger -p daemon.info test")}; grep -Hc test ${REMOTE}/*`,
              REMOTE,
              "This shows whose lines arrive.",
            ),
          },
          breach: ["systemctl kill -s STOP rsyslog"],
          test: (look) => demandCollected(look, site),
        },
      ],
    };
  },
});
