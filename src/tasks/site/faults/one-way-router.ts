import { nth } from "../../random.ts";
import { steps } from "../../scripts.ts";
import { shipper } from "../components/shipper/shipper.ts";
import { CARRIER, cardOf } from "../estate.ts";
import { defineFault, see } from "../fault.ts";
import { tuningIn } from "../hand-edits.ts";
import { demandReachesSetting } from "../probes.ts";
import { journal } from "../sightings.ts";

/** The router forwards nothing that arrives on one card. It can reach the carrier itself, and its firewall is right. */
export default defineFault({
  id: "one-way-router",
  area: "between hosts",
  leastLevel: 2,

  inject(site, random) {
    const [{ bastion }, app] = [site, site.of(shipper)];
    const [host, name] = [nth(app.hosts, 0), `net.ipv4.conf.${cardOf(bastion, "carrier")}.forwarding`];
    if (host === bastion) return undefined;
    const settings = tuningIn(
      site,
      "/etc/sysctl.d",
      `net.ipv4.conf.all.accept_source_route = 0\n${name} = 0\n`,
      random,
    );
    return {
      byHand: { hosts: bastion, files: [settings] },
      breaks: ["shipping"],
      at: "carrier",
      cause: {
        host: bastion.name,
        component: ["network", "router", "sysctl", "kernel"],
        kind: ["network", "setting"],
        where: [settings.path, name],
        signal: `${name} = 0`,
        why: "The bastion does not forward the carrier's replies.",
      },
      gone: {
        claim: `${app.unit} can reach the carrier.`,
        test: (look) => demandReachesSetting(look, host, app, "CARRIER_ADDRESS"),
      },
      trail: [
        journal(site, app, "timed out", "The carrier does not answer."),
        see(
          `nc -zv ${CARRIER.address} ${CARRIER.port} 2>&1; sysctl -ar 'ipv4.*[.]forwarding'`,
          `${name} = 0`,
          "It answers the bastion, which does not forward from that card.",
        ),
        see("grep -r forwarding /etc/sysctl.d", settings.path, "A file sets that at each boot."),
      ],
      repairs: [
        steps("remove the line", `sed -i /forwarding/d ${settings.path}; sysctl ${name}=1`),
        steps("turn it round", `sed -i /forwarding/s/0$/1/ ${settings.path}; sysctl -p ${settings.path}`),
      ],
      wrongFixes: [steps("set it only live", `sysctl ${name}=1`)],
    };
  },
});
