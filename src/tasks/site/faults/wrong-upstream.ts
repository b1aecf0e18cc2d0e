import { demand } from "../../../graders/criteria.ts";
import { commit } from "../commit.ts";
import { type Application, portMove } from "../components/application.ts";
import { visit } from "../components/customers/shop.ts";
import { edge } from "../components/edge/edge.ts";
import { orders } from "../components/orders/orders.ts";
import { storefront } from "../components/storefront/storefront.ts";
import { defineFault, see } from "../fault.ts";
import { pidOf } from "../probes.ts";

/** The edge sends requests to a port where nothing listens. */
export default defineFault({
  id: "wrong-upstream",
  area: "classic",
  isNearSymptom: true,

  inject(site, random) {
    const { software, apiPort, pagesPort } = site.of(edge);
    const isApi = random.oneIn(2);
    const [app, slip] = [site.of<Application>(isApi ? orders : storefront), random.pick([1, 10, 300])];
    const change = commit(
      site,
      portMove(app),
      edge,
      isApi ? { apiPort: apiPort + slip } : { pagesPort: pagesPort + slip },
    );
    return {
      commit: change,
      breaks: [isApi ? "orders" : "pages"],
      at: "edge",
      cause: {
        ...change.place,
        component: software,
        kind: "setting",
        why: `${software} looks for ${app.unit} on port ${app.port + slip}.`,
      },
      gone: {
        claim: `The edge reaches ${app.unit}.`,
        async test(look) {
          const [path, status] = isApi ? ["/api/ping", 200] : ["/favicon.ico", 404];
          for (const host of app.hosts)
            await pidOf(look, host, isApi ? app : { ...app, program: "/usr/sbin/php-fpm8.2" });
          for (const { publicAddress: address } of site.hosts("edge"))
            demand((await visit(look, site, path, { address })).status === status, "The edge gets no answer from it.");
        },
      },
      trail: [
        see(
          `${site.on(site.host("app"), "ss -ltn")}; ${site.on(site.host("edge"), `grep "server " ${change.path}`)}`,
          `:${app.port + slip}`,
          "The service listens, and the edge has another port.",
        ),
        change.sighting,
      ],
      repairs: change.repairs,
      wrongFixes: [change.onHosts],
    };
  },
});
