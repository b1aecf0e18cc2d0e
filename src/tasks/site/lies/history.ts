// Logs and histories that put things in the wrong place or at the wrong time.
import { file, link } from "../../files/files.ts";
import { unit } from "../../files/units.ts";
import { BIN } from "../../services/postgres.ts";
import { logs, REMOTE } from "../components/logs/logs.ts";
import { orders } from "../components/orders/orders.ts";
import { mustRun } from "../components/postgres/client.ts";
import { see } from "../fault.ts";
import { WINDOW } from "../present.ts";
import { CHECKOUT } from "../repository.ts";
import { bySuspicion, onEach, type SiteLie } from "./lie.ts";

const misnamedLogs: SiteLie = {
  id: "misnamed-logs",
  bearsOn: ["logs", "database", "pricing"],
  tell(site, faults, random) {
    const senders = site.estate.hosts.filter((host) => host !== site.bastion);
    const muted = faults.filter(({ breaks }) => breaks.includes("logs"));
    const [blamed, ...others] = bySuspicion(senders, muted, random);
    const speaker = others.find(({ roles }) => roles.includes("app")) ?? others[0];
    if (!site.has(logs) || !blamed || !speaker) return undefined;
    const path = "/etc/rsyslog.d/05-relay.conf";
    const rule = `template(name="relay" type="string" string="<%PRI%>%TIMESTAMP% ${blamed.name} %syslogtag%%msg:::sp-if-no-1st-sp%%msg%")
*.info action(type="omfwd" target="${site.bastion.address}" port="${site.of(logs).port}" protocol="udp" template="relay")
`;
    return {
      files: onEach(speaker, file(path, rule)),
      claim: see(
        `${site.on(speaker, "logger -p daemon.info from $(hostname)")}; sleep 0.2; grep from ${REMOTE}/${blamed.name}.log`,
        `from ${speaker.name}`,
        "One host's line is in another's log.",
      ),
      exposure: see(
        site.on(senders, "grep -r template /etc/rsyslog.d"),
        path,
        `${speaker.name} also logs in the name of ${blamed.name}.`,
      ),
    };
  },
};

const shiftedTimes: SiteLie = {
  id: "shifted-times",
  bearsOn: ["booking", "replica", "insert", "update"],
  tell(site, faults, random) {
    const [host] = bySuspicion(site.estate.hosts.slice(1), faults, random);
    if (!host) return undefined;
    const hours = random.int(5, 9);
    return {
      files: onEach(host, link("/etc/localtime", `/usr/share/zoneinfo/Etc/GMT+${hours}`)),
      claim: see(
        site.on(host, "/usr/bin/journalctl -n 1 -o short-iso"),
        `-0${hours}00`,
        "Its log seems to end hours before the window.",
      ),
      exposure: see(
        site.on(site.estate.hosts, "date"),
        ` -0${hours} `,
        "One host shows another zone's time, so its log is newer than it looks.",
      ),
    };
  },
};

const graftedHistory: SiteLie = {
  id: "grafted-history",
  bearsOn: ["door", "edge", "prices", "label", "carrier", "crowd", "failover", "schedule", "send", "monitoring"],
  tell(site) {
    const [git, start] = [`git -C ${CHECKOUT}`, site.estate.now - 2 * WINDOW];
    return {
      live: (machine) =>
        mustRun(machine, site.bastion, [
          "/bin/sh",
          "-c",
          `${git} replace --graft HEAD $(${git} rev-list -1 --before=@${start} HEAD)`,
        ]),
      claim: see(
        `echo commits $(${git} log --oneline --since=yesterday | wc -l).`,
        "commits 1.",
        "The window had one commit.",
      ),
      exposure: see(
        `${git} log -2 --oneline --decorate`,
        "replaced",
        "The checkout has a graft, which folds many commits into one.",
      ),
      remedy: `${git} replace -d $(${git} replace -l)`,
    };
  },
};

const borrowedName: SiteLie = {
  id: "borrowed-name",
  bearsOn: ["door", "edge", "pricing", "queue", "insert", "enqueue", "prices"],
  tell(site, _faults, random) {
    const [app, host, name] = [site.of(orders), site.host("app"), random.pick(["staging-sync", "preview-refresh"])];
    const login = `host=${site.host("primary").address} user=orders dbname=app password=staging connect_timeout=1`;
    const text = `[Unit]\nDescription=Copy sample orders\n\n[Service]\nType=oneshot\nUser=${app.user.name}\nSyslogIdentifier=${app.unit}\nExecStart=-${BIN}/psql "${login}" -c SELECT\n`;
    const journal = `/usr/bin/journalctl -t ${app.unit}`;
    return {
      files: onEach(host, unit(name, text)),
      live: (machine) => mustRun(machine, host, ["/usr/bin/systemctl", "start", name]),
      claim: see(site.on(host, journal), "psql: error", `${app.unit} cannot log in to the database.`),
      exposure: see(
        site.on(host, `${journal} -o with-unit | head`),
        `${name}.service`,
        `Another unit logs under the name of ${app.unit}.`,
      ),
    };
  },
};

export const HISTORY_LIES = [misnamedLogs, shiftedTimes, graftedHistory, borrowedName];
