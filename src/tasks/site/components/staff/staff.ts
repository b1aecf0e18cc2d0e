// What people leave on every host: their accounts, the vault, and small conveniences.
import { user } from "../../../files/accounts.ts";
import { append, directory, executable, type FileSpec, file } from "../../../files/files.ts";
import type { Random } from "../../../random.ts";
import { DAY, dateOf, stamp } from "../../present.ts";
import { defineComponent } from "../../site.ts";

export const VAULT = "/root/vault";

const TOOLS = {
  "failed-units": "systemctl list-units --state=failed --no-legend",
  listening: "ss -ltnpH | awk '{ print $4, $6 }' | column -t",
  biggest: 'du -ax "${1:-/var}" | sort -rn | head -n "${2:-15}"',
  "since-boot": 'journalctl -b -p "${1:-warning}" --no-pager',
  "cert-dates": 'openssl x509 -noout -subject -dates -in "${1:?which certificate?}"',
  bare: "grep -Ev '^[[:space:]]*(#|;|$)' \"$@\"",
};
const HABITS = [
  "df -h",
  "systemctl --failed",
  "sudo journalctl -b -p err",
  "ip -br a",
  "uptime",
  "sudo apt-get update",
  "ss -ltn",
  "free -m",
  "sudo converge",
  "ls -ltr /var/log",
  "exit",
];
const ALIASES = [
  "alias ll='ls -l'",
  "alias j='sudo journalctl -u'",
  "alias s='sudo systemctl'",
  "export EDITOR=vi",
  "export EDITOR=nano",
  "export LESS=-R",
];
const UPGRADES = ["libssl3", "tzdata", "libc6", "curl", "openssh-server", "sudo", "less", "git"];

export const staff = defineComponent<{ readonly random: Random }>({
  id: "staff",
  draw: (_site, random) => ({ random }),

  build(site, { random }) {
    const { hosts, staff, company, now } = site.estate;
    const vault = (): FileSpec[] => [
      directory(VAULT, { mode: 0o700 }),
      ...site.builds.flatMap(({ secrets = {} }) =>
        Object.entries(secrets).map(([name, value]) => file(`${VAULT}/${name}`, `${value}\n`, { mode: 0o600 })),
      ),
    ];
    const upgrades = (own: Random): string =>
      [5, 3, 1]
        .map((weeks) => {
          const at = now - weeks * 7 * DAY - own.int(600, 4000);
          const what = `Commandline: apt-get install --only-upgrade ${own.sample(UPGRADES, 2).join(" ")}`;
          return `\nStart-Date: ${stamp(at)}\n${what}\nRequested-By: ${own.pick(staff).name}\nEnd-Date: ${stamp(at + own.int(3, 20))}\n`;
        })
        .join("");
    return {
      hosts,
      files: (host) => [
        ...staff.flatMap(user),
        append("/var/log/apt/history.log", upgrades(random.filler(`apt ${host.name}`))),
        ...(host === site.bastion ? vault() : []),
      ],
      ordinary(host) {
        const own = random.filler(host.name);
        const some = (lines: readonly string[], most: number): string =>
          `${own.sample(lines, own.int(1, most)).join("\n")}\n`;
        return [
          ...own
            .sample(Object.entries(TOOLS), 3)
            .map(([name, line]) => executable(`/usr/local/bin/${name}`, `#!/bin/sh\n${line}\n`)),
          ...staff.flatMap((owner) => [
            file(`${owner.home}/.bash_aliases`, some(ALIASES, 3), { owner }),
            file(`${owner.home}/.bash_history`, some(HABITS, 8), { owner, mode: 0o600 }),
            file(`${owner.home}/.forward`, `${owner.name}@${company}.example\n`, { owner }),
          ]),
          file("/etc/profile.d/history.sh", "HISTTIMEFORMAT='%F %T '\nHISTSIZE=5000\n"),
          file(
            "/etc/default/asset",
            `ASSET_TAG=${company.slice(0, 3).toUpperCase()}-${own.int(1000, 9999)}\nRACK=${own.int(1, 9)}\nBOUGHT=${dateOf(now - own.int(500, 1500) * DAY)}\n`,
          ),
          executable(
            "/etc/rc.local",
            '#!/bin/sh\n. /etc/default/asset\necho "$ASSET_TAG, rack $RACK" >/run/motd.dynamic\n',
          ),
          file("/etc/security/limits.d/staff.conf", "@users\tsoft\tnofile\t4096\n"),
          file(
            "/etc/logrotate.d/remote",
            "/var/log/remote/*.log {\n  weekly\n  rotate 8\n  compress\n  missingok\n}\n",
          ),
          file("/etc/sysctl.d/40-keepalive.conf", `net.ipv4.tcp_keepalive_time = ${own.pick([300, 600])}\n`),
        ];
      },
      page: `# Secrets\n\nThe current value of each is in ${VAULT} on the bastion. They are put on the hosts by hand, and never in the repository.\n`,
    };
  },
});
