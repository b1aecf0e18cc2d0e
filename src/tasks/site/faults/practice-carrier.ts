import { demand } from "../../../graders/criteria.ts";
import { executable } from "../../files/files.ts";
import { steps } from "../../scripts.ts";
import { onDemand } from "../components/on-demand.ts";
import { sql } from "../components/postgres/client.ts";
import { PAST_ORDERS } from "../components/postgres/schema.ts";
import { shipper } from "../components/shipper/shipper.ts";
import { bookAllBut, today } from "../components/today/today.ts";
import { CARRIER } from "../estate.ts";
import { defineFault, see } from "../fault.ts";
import { atLinkUp } from "../hand-edits.ts";

const STUB = `#!/bin/bash
while read -r name value && [ "\${name%$'\\r'}" ]; do [ "$name" != Content-Length: ] || size=\${value%$'\\r'}; done
head -c "\${size:-0}" >/dev/null
printf 'HTTP/1.0 200 OK\\r\\n\\r\\nbooked'
`;

/** The worker's host still answers for the carrier, as it did in a rehearsal. Every parcel seems to be booked. */
export default defineFault({
  id: "practice-carrier",
  area: "between hosts",
  leastLevel: 4,

  inject(site, random) {
    const [host, name] = [site.host("worker"), random.pick(["echo-api", "load-target", "api-double"])];
    const [unsent, address] = [site.of(today).orders.slice(-random.int(6, 14)), `${CARRIER.address}/32 dev lo`];
    const [script, program] = [atLinkUp(site, [`ip address replace ${address}`], random), `/usr/local/sbin/${name}`];
    const remove = site.on(host, `ip address del ${address}; rm ${script.path}`);
    const resend = (which: string): string =>
      `${sql(site, site.host("primary"), `update orders set shipped_at = null where ${which}`)}; ${site.on(site.host("app"), "requeue")}`;
    const parcels = `curl -s -m 2 ${CARRIER.address}:${CARRIER.port}/parcels`;
    return {
      byHand: {
        hosts: host,
        files: [
          script,
          executable(program, STUB),
          ...onDemand(name, "Answers test traffic", `0.0.0.0:${CARRIER.port}`, program, "nobody"),
        ],
      },
      live: (machine) => bookAllBut(machine, site, unsent),
      breaks: ["shipping"],
      at: ["carrier", "booking", "backlog", "records"],
      symptom: 'Some customers see "shipped" on their order, and the carrier has never heard of it.',
      noticed: "always",
      cause: {
        host: host.name,
        component: ["network", name, site.of(shipper).unit],
        kind: ["network", "setting"],
        where: [script.path, program],
        signal: CARRIER.address,
        why: `${host.name} has the carrier's address itself, and a stub there books nothing. Orders that it answered are marked as shipped.`,
      },
      gone: {
        claim: `${host.name} no longer answers for the carrier.`,
        test: async (look) =>
          demand(
            !(await look.on(host.name).proc.text("1/net/fib_trie"))?.includes(`-- ${CARRIER.address}\n`),
            "It has the carrier's address.",
          ),
      },
      trail: [
        see(
          `${parcels} | wc -l; ${site.on(host, parcels)}`,
          "booked",
          "The worker's host gets another answer from that address than the bastion does.",
        ),
        see(
          site.on(host, `ip route get ${CARRIER.address}; grep -r ${CARRIER.address} /etc/network`),
          script.path,
          "It has the address itself. What it booked must be sent again.",
        ),
      ],
      repairs: [
        steps("remove the address, and send today's again", remove, resend(`id > ${PAST_ORDERS}`)),
        steps(
          "remove the stub too, and send the last hours' again",
          remove,
          site.on(
            host,
            `systemctl disable --now $(systemctl list-sockets | grep :${CARRIER.port} | grep -o '[^ ]*socket')`,
          ),
          resend("placed_at > now() - interval '4 h'"),
        ),
      ],
      wrongFixes: [
        {
          ...steps("remove the address, and queue what is waiting", remove, site.on(site.host("app"), "requeue")),
          removesCause: true,
        },
      ],
    };
  },
});
