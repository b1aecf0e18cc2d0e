// The promise that systemd brings the company's services back.
import { allInOrder, demand, type Look } from "../../../../graders/criteria.ts";
import type { Host } from "../../estate.ts";
import { see } from "../../fault.ts";
import { defineComponent, type Site } from "../../site.ts";
import type { Application } from "../application.ts";
import { orders } from "../orders/orders.ts";
import { pricing } from "../pricing/pricing.ts";
import { shipper } from "../shipper/shipper.ts";
import { storefront } from "../storefront/storefront.ts";

const PROPERTIES = "Restart,RestartUSec,RestartPreventExitStatus";

export const applicationsOf = (site: Site): Application[] => [
  site.of(pricing),
  site.of(orders),
  site.of(shipper),
  site.of(storefront),
];

/** By systemd's word, since a service that stayed dead would spoil the other promises. */
export async function demandRestarts(look: Look, { name }: Host, units: readonly string[]): Promise<void> {
  const { stdout } = await look
    .on(name)
    .subject(["/usr/bin/systemctl", "show", "-p", PROPERTIES, ...units], { maxBytes: 4096 });
  const blocks = stdout.split("\n\n");
  for (const [at, unit] of units.entries()) {
    const rules = [/^Restart=(always|on-failure)$/m, /^RestartUSec=(0|\d+[um]s|([1-9]|10)(\.\d+)?s)$/m];
    const comesBack = rules.every((rule) => rule.test(blocks[at] ?? "")) && !/KILL|SEGV|ABRT/.test(blocks[at] ?? "");
    demand(comesBack, `${unit} on ${name} would not be back within 10 s of a crash.`);
  }
}

export const supervision = defineComponent<object>({
  id: "supervision",
  draw: ({ estate }) => (estate.level > 3 ? {} : undefined),

  build(site) {
    const unitsOn = (host: Host): string[] =>
      applicationsOf(site).flatMap(({ unit, hosts }) => (hosts.includes(host) ? unit : []));
    const hosts = site.estate.hosts.filter((host) => unitsOn(host).length > 0);
    const { unit, hosts: own } = site.of(orders);
    const folder = `/etc/systemd/system/${unit}.service.d`;
    return {
      hosts: [],
      promises: [
        {
          id: "restarts",
          claim: "When one of our four services crashes, systemd has it back within 10 seconds.",
          only: "rebooted",
          complaint: {
            area: "Somebody had to be woken during the window, and should not have been.",
            specific: ["A service crashed during the window, and stayed down until somebody noticed."],
            sighting: see(
              hosts
                .map((host) =>
                  site.on(host, `hostname; systemctl show -p Id,${PROPERTIES} ${unitsOn(host).join(" ")} | xargs -n4`),
                )
                .join("; "),
              "Restart=",
              "This shows what systemd would do after a crash.",
            ),
          },
          breach: [site.on(own, `mkdir -p ${folder}; printf "[Service]\\nRestart=no" >${folder}/zzz.conf`)],
          test: (look) => allInOrder(hosts.map((host) => demandRestarts(look, host, unitsOn(host)))),
        },
      ],
    };
  },
});
