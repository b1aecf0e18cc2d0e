import { demand } from "../../../graders/criteria.ts";
import { steps } from "../../scripts.ts";
import { behindCrowd, CROWD } from "../components/customers/crowd.ts";
import { oddities } from "../components/oddities/oddities.ts";
import { orders } from "../components/orders/orders.ts";
import { defineFault, see } from "../fault.ts";
import { dropInOf } from "../hand-edits.ts";
import { pidOf } from "../probes.ts";
import { reloadAndRestart, unitFiles } from "../sightings.ts";

/**
 * The API has descriptors enough for a quiet day. After Amazon's account of Kinesis on 25 November 2020, when growth met
 * a limit of the operating system's that had never mattered.
 */
export default defineFault({
  id: "few-files",
  area: "load",
  leastLevel: 4,

  inject(site, random) {
    const app = site.of(orders);
    const [host, line] = [random.pick(app.hosts), `LimitNOFILE=${random.pick([32, 36, 40])}`];
    const [dropIn, there] = [
      dropInOf(site, app, `[Service]\nLimitCORE=0\n${line}\n`, random),
      { unit: app.unit, hosts: host },
    ];
    const others = site.build(oddities).files?.(host) ?? [];
    if (others.some(({ content }) => String(content).includes("LimitNOFILE"))) return undefined;
    return {
      byHand: { hosts: host, files: [dropIn] },
      breaks: ["crowd"],
      at: "crowd",
      cause: {
        host: host.name,
        component: app.unit,
        kind: ["limit", "setting"],
        where: dropIn.path,
        signal: line,
        why: `With ${line}, ${app.unit} dies under a crowd.`,
      },
      // Not by a crowd, whose crash would spoil the promises that are tried next.
      gone: {
        claim: `${app.unit} has descriptors enough for a crowd.`,
        async test(look) {
          const limits = await look.on(host.name).proc.text(`${await pidOf(look, host, app)}/limits`);
          demand(Number(/^Max open files +(\d{1,10})/m.exec(limits ?? "")?.[1]) > CROWD + 8, "It has too few.");
        },
      },
      trail: [
        see(
          `${app.hosts.map(({ address }) => behindCrowd(address, app.port, `${address}:${app.port}/api/ping`)).join("; ")}; ${site.on(app.hosts, `journalctl -u ${app.unit} -g Errno.24`)}`,
          "Too many open files",
          "The edge bears a crowd, and the API runs out of descriptors.",
        ),
        unitFiles(site, there, line, "A drop-in gives it very few."),
      ],
      repairs: [
        steps("raise the limit", reloadAndRestart(site, there, `sed -i s/${line}/LimitNOFILE=4096/ ${dropIn.path}`)),
        steps("remove the drop-in", reloadAndRestart(site, there, `rm ${dropIn.path}`)),
      ],
      wrongFixes: [
        steps(
          "raise it for the running process",
          site.on(host, `prlimit --nofile=4096 -p $(systemctl show -P MainPID ${app.unit})`),
        ),
      ],
    };
  },
});
