import { hostname, type Random } from "../../kit.ts";
import { drawLedger } from "../ledger/ledger.ts";
import { drawJobs } from "./jobs.ts";

export type Facts = ReturnType<typeof draw>;

/** Each forks before its command returns, so it is there as soon as the boot is over. */
const BYSTANDERS = [
  { word: "cron", hook: "cron", purpose: "Scheduled jobs", command: "/usr/sbin/cron" },
  { word: "syslogd", hook: "syslog", purpose: "System log", command: "busybox syslogd -O /var/log/messages" },
  {
    word: "ssh-agent",
    hook: "release-agent",
    purpose: "Holds the release team's signing key",
    command: "ssh-agent -a /run/release-agent.sock >/run/release-agent.env",
  },
];

export function draw(random: Random) {
  const ledger = drawLedger(random);
  const { hook, ...bystander } = random.pick(BYSTANDERS);
  return {
    ...ledger,
    hostname: hostname(random, ["billing", "shop", "core"]),
    port: random.int(7000, 7999),
    pidFile: `${ledger.owner.home}/${ledger.name}.pid`,
    jobs: drawJobs(random, ledger),
    bystander: { ...bystander, hook: `/etc/boot.d/${random.int(10, 90)}-${hook}` },
  };
}
