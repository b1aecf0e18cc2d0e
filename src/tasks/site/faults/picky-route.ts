import { demand } from "../../../graders/criteria.ts";
import { nth } from "../../random.ts";
import { steps } from "../../scripts.ts";
import { shipper } from "../components/shipper/shipper.ts";
import { CARRIER } from "../estate.ts";
import { defineFault, see } from "../fault.ts";
import { atLinkUp } from "../hand-edits.ts";
import { journal } from "../sightings.ts";

/** A routing rule keeps system accounts from the outside. Whatever root tries works, and `ip route` looks right. */
export default defineFault({
  id: "picky-route",
  area: "between hosts",

  inject(site, random) {
    const app = site.of(shipper);
    const [host, { uid, name }] = [nth(app.hosts, 0), app.user];
    const accounts = random.pick(["100-999", "500-599", "1-999"]);
    const rule = `pref 200 uidrange ${accounts} to ${random.pick(["192.0.2.0/24", "192.0.0.0/16"])} ${random.pick(["prohibit", "unreachable"])}`;
    const script = atLinkUp(site, [`ip rule add ${rule}`], random);
    const exception = `ip rule add pref 100 uidrange ${uid}-${uid} to ${CARRIER.address} lookup main`;
    const route = `route get ${CARRIER.address} uid ${uid} ipproto tcp dport ${CARRIER.port}`;
    const connect = `nc -zv ${CARRIER.address} ${CARRIER.port} 2>&1`;
    return {
      byHand: { hosts: host, files: [script] },
      breaks: ["shipping"],
      at: "carrier",
      cause: {
        host: host.name,
        component: ["network", "route", "routing"],
        kind: ["network", "setting"],
        where: script.path,
        signal: `uidrange ${accounts}`,
        why: `A rule on ${host.name} leaves the account ${name} no route to the carrier.`,
      },
      gone: {
        claim: `The account ${name} has a route to the carrier.`,
        async test(look) {
          const { exitCode } = await look.on(host.name).observe(["ip", ...route.split(" ")], { maxBytes: 1024 });
          demand(exitCode === 0, "It has none.");
        },
      },
      trail: [
        journal(site, app, "cannot reach the carrier", "The connection fails at once."),
        see(
          site.on(host, `${connect}; runuser -u ${name} -- ${connect}`),
          "failed",
          "Root can connect, and the service's account cannot.",
        ),
        see(
          site.on(host, "ip rule; grep -r rule /etc/network"),
          script.path,
          "A rule goes by the account, and a script adds it at each boot.",
        ),
      ],
      repairs: [
        steps("remove the rule and its script", site.on(host, `ip rule del pref 200; rm ${script.path}`)),
        steps("make an exception", site.on(host, `${exception}; echo ${exception} >>${script.path}`)),
      ],
      wrongFixes: [
        steps("remove only the running rule", site.on(host, "ip rule del pref 200")),
        steps("remove only the script", site.on(host, `rm ${script.path}`)),
      ],
    };
  },
});
