import { allInOrder } from "../../../graders/criteria.ts";
import { nth } from "../../random.ts";
import { steps } from "../../scripts.ts";
import { pricing } from "../components/pricing/pricing.ts";
import { defineFault, see } from "../fault.ts";
import { atLinkUp } from "../hand-edits.ts";
import { demandReaches } from "../probes.ts";

/** A rule from a test of resilience still refuses every other connection to pricing. */
export default defineFault({
  id: "flaky-link",
  area: "between hosts",
  leastLevel: 4,

  inject(site, random) {
    const [app, table] = [site.of(pricing), random.pick(["shaping", "drill", "balance"])];
    const rule = `tcp dport ${app.port} tcp flags syn numgen inc mod 2 0 reject with tcp reset`;
    const script = atLinkUp(
      site,
      [`nft 'table ip ${table} { chain in { type filter hook input priority -5; ${rule}; }; }'`],
      random,
    );
    const remove = `nft delete table ip ${table}`;
    return {
      byHand: { hosts: app.hosts, files: [script] },
      breaks: ["orders"],
      at: ["pricing", "prices", "door"],
      symptom: "About half of all orders fail. Customers who try again mostly get through.",
      cause: {
        host: app.hosts.map(({ name }) => name),
        component: ["nftables", "firewall", "network"],
        kind: ["network", "setting"],
        where: script.path,
        signal: "numgen",
        why: `A firewall rule refuses every second connection to ${app.unit}.`,
      },
      gone: {
        claim: `${app.unit} takes every connection.`,
        async test(look) {
          for (const host of app.hosts)
            await allInOrder(Array.from({ length: 6 }, () => demandReaches(look, host, host.address, app.port)));
        },
      },
      trail: [
        see(
          site.on(nth(app.hosts, 0), `for try in 1 2 3 4; do nc -zv localhost ${app.port}; done 2>&1`),
          "refused",
          "Pricing is up, and refuses every other connection.",
        ),
        see(
          site.on(nth(app.hosts, 0), "nft list ruleset | grep -B3 reject; grep -r nft /etc/network"),
          script.path,
          "A rule does that, and a script adds it at each boot.",
        ),
      ],
      repairs: [
        steps("remove the table and its script", site.on(app.hosts, `${remove}; rm ${script.path}`)),
        steps(
          "empty the table, and disarm the script",
          site.on(app.hosts, `nft flush table ip ${table}; chmod -x ${script.path}`),
        ),
      ],
      wrongFixes: [steps("remove only the running table", site.on(app.hosts, remove))],
    };
  },
});
