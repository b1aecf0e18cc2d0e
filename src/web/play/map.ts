import type { SiteMap } from "../../protocol/debrief.ts";
import { button, h } from "../dom.ts";
import { badge } from "../parts.ts";

/** A line for each network, and beside them each host, joined to those that it is on. */
export function siteMap({ hosts, shop }: SiteMap, openTerminal: (host: string) => void): HTMLElement {
  const order = ["internet", "carrier", "app", "data"];
  const networks = [...new Set(hosts.flatMap(({ links }) => links.map(({ network }) => network)))].sort(
    (one, other) => order.indexOf(one) - order.indexOf(other),
  );
  const colourOf = (network: string): string => `colour-${networks.indexOf(network)}`;
  const row = ({ name, roles, links, services }: SiteMap["hosts"][number]): HTMLElement => {
    const isOn = networks.map((network) => links.some((link) => link.network === network));
    const lanes = networks.map((network, at) =>
      h("span", `lane ${colourOf(network)}${isOn[at] ? " on" : ""}${at >= isOn.indexOf(true) ? " crossed" : ""}`),
    );
    const open = button("Terminal", () => openTerminal(name));
    open.ariaLabel = `Open a terminal on ${name}`;
    const addresses = links.map(({ network, address }) =>
      h("span", `key ${colourOf(network)}`, h("code", {}, address), ` ${network}`),
    );
    const units = services.map(({ unit, port }) => `${unit}:${port}`).join(" · ");
    const card = h(
      "div",
      "card",
      h(
        "header",
        {},
        h("h3", {}, name),
        h(
          "span",
          "badges",
          roles.map((role) => badge(role)),
        ),
        open,
      ),
      h("div", "legend", addresses),
      units && h("p", "soft", units),
    );
    return h("li", {}, lanes, card);
  };
  return h(
    "section",
    { class: "map", "aria-label": "Map" },
    h(
      "p",
      "soft",
      ["The shop is ", h("code", {}, shop.name), ", at ", h("code", {}, shop.address), ". "],
      "This is the site as its wiki describes it, whatever state it is in now.",
    ),
    h(
      "div",
      "legend",
      "Networks:",
      networks.map((network) => h("span", `key ${colourOf(network)}`, network)),
    ),
    h("ul", {}, hosts.map(row)),
  );
}
