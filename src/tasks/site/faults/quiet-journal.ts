import { steps } from "../../scripts.ts";
import { demandCollected } from "../components/logs/logs.ts";
import { defineFault, see } from "../fault.ts";
import { tuningIn } from "../hand-edits.ts";

/** One host's journal passes only warnings on to rsyslog, whose settings are all in order. */
export default defineFault({
  id: "quiet-journal",
  area: "drift",
  leastLevel: 2,

  inject(site, random) {
    const [host, line] = [random.pick(site.estate.hosts.slice(1)), `MaxLevelSyslog=${random.pick(["warning", "err"])}`];
    const settings = tuningIn(
      site,
      "/etc/systemd/journald.conf.d",
      `[Journal]\nMaxLevelConsole=err\n${line}\n`,
      random,
    );
    const reload = "systemctl restart systemd-journald";
    return {
      byHand: { hosts: host, files: [settings] },
      breaks: ["logs"],
      at: "logs",
      cause: {
        host: host.name,
        component: ["journald", "systemd-journald", "journal"],
        kind: "setting",
        where: settings.path,
        signal: line,
        why: `With ${line}, rsyslog on ${host.name} never gets most lines.`,
      },
      gone: {
        claim: `What ${host.name} logs reaches the bastion.`,
        isDear: true,
        test: (look) => demandCollected(look, site, [host]),
      },
      trail: [
        see(
          site.on(host, "systemctl is-active rsyslog; grep -r . /etc/rsyslog.d /etc/systemd/journald.conf.d"),
          line,
          "rsyslog is in order there, and the journal holds lines back from it.",
        ),
      ],
      repairs: [
        steps("remove the line", site.on(host, `sed -i /Syslog/d ${settings.path}; ${reload}`)),
        steps("lower the level", site.on(host, `sed -i /Syslog/s/=.*/=info/ ${settings.path}; ${reload}`)),
      ],
      wrongFixes: [steps("restart rsyslog", site.on(host, "systemctl restart rsyslog"))],
    };
  },
});
