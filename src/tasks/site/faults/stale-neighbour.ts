import { nth } from "../../random.ts";
import { steps } from "../../scripts.ts";
import { shipper } from "../components/shipper/shipper.ts";
import { CARRIER, cardOf } from "../estate.ts";
import { defineFault, see } from "../fault.ts";
import { atLinkUp } from "../hand-edits.ts";
import { demandReachesSetting } from "../probes.ts";
import { journal } from "../sightings.ts";

/** The router has the carrier's old hardware address written down. */
export default defineFault({
  id: "stale-neighbour",
  area: "between hosts",
  leastLevel: 2,

  inject(site, random) {
    const [{ bastion }, app] = [site, site.of(shipper)];
    const [card, mac] = [
      cardOf(bastion, "carrier"),
      `52:54:00:${random
        .filler("mac")
        .hex(6)
        .replace(/..(?!$)/g, "$&:")}`,
    ];
    const script = atLinkUp(
      site,
      [`ip neighbour replace ${CARRIER.address} lladdr ${mac} nud permanent dev ${card}`],
      random,
      card,
    );
    const forget = `ip neighbour del ${CARRIER.address} dev ${card}`;
    return {
      byHand: { hosts: bastion, files: [script] },
      breaks: ["shipping"],
      at: "carrier",
      cause: {
        host: bastion.name,
        component: ["network", "arp", "neighbour"],
        kind: ["network", "setting"],
        where: script.path,
        signal: mac,
        why: `The bastion sends the carrier's packets to ${mac}, which nothing has.`,
      },
      gone: {
        claim: `${app.unit} can reach the carrier.`,
        test: (look) => demandReachesSetting(look, nth(app.hosts, 0), app, "CARRIER_ADDRESS"),
      },
      trail: [
        journal(site, app, "timed out", "The carrier does not answer."),
        see(
          `arping -c1 -w1 -I ${card} ${CARRIER.address}; ip neighbour show dev ${card}`,
          mac,
          "It is there, under another hardware address than the bastion has for it.",
        ),
        see(`grep -r ${mac} /etc/network`, script.path, "A script sets that at each boot."),
      ],
      repairs: [
        steps("remove the entry and its script", `${forget}; rm ${script.path}`),
        steps("remove the entry and its line", `${forget}; sed -i /lladdr/d ${script.path}`),
      ],
      wrongFixes: [steps("remove only the running entry", forget)],
    };
  },
});
