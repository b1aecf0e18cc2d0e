import { nth } from "../../random.ts";
import { steps } from "../../scripts.ts";
import { orders } from "../components/orders/orders.ts";
import { storefront } from "../components/storefront/storefront.ts";
import { subnetOf } from "../estate.ts";
import { defineFault, see } from "../fault.ts";
import { atLinkUp } from "../hand-edits.ts";
import { demandLogin } from "../probes.ts";

const QUIET =
  "table ip quiet { chain out { type filter hook output priority 0; icmp type destination-unreachable icmp code frag-needed drop; }; }";

/** The router drops long packets in one direction, and also the message that says so. */
export default defineFault({
  id: "mtu-black-hole",
  area: "between hosts",

  inject(site, random) {
    const [{ bastion }, app, primary] = [site, site.of(orders), site.host("primary")];
    const [host, mtu] = [nth(app.hosts, 0), random.pick([1200, 1280, 1360])];
    if (
      primary.network === host.network ||
      site.hosts("replica").some((one) => one.network === "app" && one !== bastion)
    )
      return undefined;
    const route = `ip route replace ${subnetOf(host)} dev eth0 src ${bastion.address}`;
    const script = atLinkUp(site, [`${route} mtu lock ${mtu}`, `nft '${QUIET}'`], random);
    const ping = (size: number): string => `ping -qc1 -W1 -M do -s ${size} ${host.address}`;
    return {
      byHand: { hosts: bastion, files: [script] },
      breaks: ["pages"],
      at: ["queue", "pages", "door"],
      cause: {
        host: bastion.name,
        component: ["network", "router", "route", "mtu"],
        kind: ["network", "setting"],
        where: script.path,
        signal: `mtu lock ${mtu}`,
        why: `The bastion forwards nothing over ${mtu} bytes to the applications, and does not say so.`,
      },
      gone: {
        claim: "A long reply from the database reaches the application hosts.",
        isDear: true,
        test: (look) => demandLogin(look, app, "SELECT true, repeat('x', 4000)"),
      },
      trail: [
        see(
          site.on(primary, `${ping(56)}; ${ping(1450)}`),
          "100% packet loss",
          "Only the long page hangs, and long packets vanish while short ones arrive.",
        ),
        see(
          "ip route; grep -r mtu /etc/network",
          script.path,
          "The router has a small MTU on that route, from a script.",
        ),
      ],
      repairs: [
        steps(
          "remove the script, and mend the route",
          `rm ${script.path}; ${route}`,
          site.on(app.hosts, `systemctl restart ${site.of(storefront).unit}`),
        ),
        steps(
          "let the message through",
          `sed -i /^nft/d ${script.path}; nft delete table ip quiet`,
          site.on(app.hosts, `systemctl restart ${site.of(storefront).unit}`),
        ),
      ],
      wrongFixes: [steps("mend only the running route", route)],
    };
  },
});
