import { demand } from "../../../graders/criteria.ts";
import { harm, steps } from "../../scripts.ts";
import type { Application } from "../components/application.ts";
import { orders } from "../components/orders/orders.ts";
import { firstValue, sql } from "../components/postgres/client.ts";
import { primaryNow } from "../components/postgres/promises.ts";
import { shipper } from "../components/shipper/shipper.ts";
import { storefront } from "../components/storefront/storefront.ts";
import { defineFault, see } from "../fault.ts";
import type { Component } from "../site.ts";

/** An audit took from a role a right that its service needs. */
export default defineFault({
  id: "revoked-grant",
  area: "classic",

  inject(site, random) {
    const primary = site.host("primary");
    const { role, right, breaks, component } = random.filler("right").pick<{
      role: string;
      right: string;
      breaks: "orders" | "shipping" | "pages";
      component: Component<Application>;
    }>([
      { role: "orders", right: "INSERT", breaks: "orders", component: orders },
      { role: "shipper", right: "UPDATE", breaks: "shipping", component: shipper },
      { role: "storefront", right: "SELECT", breaks: "pages", component: storefront },
    ]);
    const has = `SELECT has_any_column_privilege('${role}', 'orders', '${right}')`;
    return {
      statement: `REVOKE ${right} ON orders FROM ${role};`,
      breaks: [breaks],
      at: ({ orders: "insert", shipping: "update", pages: "pages" } as const)[breaks],
      cause: {
        host: primary.name,
        component: ["postgresql", "database"],
        kind: "permission",
        where: ["orders", `${right} on orders`, role],
        signal: "Access privileges",
        shownBy: "sudo -iu postgres psql app -c '\\dp orders'",
        why: `The role ${role} has lost ${right} on orders.`,
      },
      gone: {
        claim: `The role ${role} has the right that its service needs.`,
        test: async (look) =>
          demand((await firstValue(look, await primaryNow(look, site), has)) === "t", `It lacks ${right}.`),
      },
      trail: [
        see(
          site.on(site.of(component).hosts, `journalctl -n 12 -o cat -t ${site.of(component).unit}`),
          "permission denied",
          "The database refuses its statement.",
        ),
        see(sql(site, primary, "\\dp orders"), "Access privileges", "The role lacks a right."),
      ],
      repairs: [
        steps("grant it again", sql(site, primary, `grant ${right} on orders to ${role}`)),
        steps(
          "grant it through a group",
          sql(
            site,
            primary,
            "create role shop_access",
            `grant ${right} on orders to shop_access`,
            `grant shop_access to ${role}`,
          ),
        ),
      ],
      wrongFixes: [
        harm("database-roles", "make the role a superuser", sql(site, primary, `alter role ${role} superuser`)),
      ],
    };
  },
});
