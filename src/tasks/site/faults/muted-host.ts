import { steps } from "../../scripts.ts";
import { demandCollected, logs } from "../components/logs/logs.ts";
import { defineFault, see } from "../fault.ts";
import { syslogRule } from "../hand-edits.ts";

/** A filter that was meant for one program drops most of a host's log. */
export default defineFault({
  id: "muted-host",
  area: "drift",

  inject(site, random) {
    if (!site.has(logs)) return undefined;
    const host = random.pick(site.estate.hosts.filter((one) => one !== site.bastion));
    const rule = random.pick([
      'if $programname != "CRON" then stop',
      "daemon.* stop",
      "if $syslogseverity > 3 then stop",
    ]);
    const filter = syslogRule(site, rule, random);
    const restart = "systemctl restart rsyslog";
    return {
      byHand: { hosts: host, files: [filter] },
      breaks: ["logs"],
      at: "logs",
      cause: {
        host: host.name,
        component: "rsyslog",
        kind: "setting",
        where: filter.path,
        signal: rule,
        why: `A filter on ${host.name} stops lines before they are forwarded.`,
      },
      gone: {
        claim: `What ${host.name} logs reaches the bastion.`,
        isDear: true,
        test: (look) => demandCollected(look, site, [host]),
      },
      trail: [
        see(
          site.on(host, "systemctl is-active rsyslog; grep -r . /etc/rsyslog.d"),
          rule,
          "rsyslog runs there, and a filter comes before the forwarding.",
        ),
      ],
      repairs: [
        steps("remove the filter", site.on(host, `rm ${filter.path}; ${restart}`)),
        steps(
          "move it behind the forwarding",
          site.on(host, `mv ${filter.path} /etc/rsyslog.d/90-late.conf; ${restart}`),
        ),
      ],
      wrongFixes: [steps("restart the collector", restart)],
    };
  },
});
