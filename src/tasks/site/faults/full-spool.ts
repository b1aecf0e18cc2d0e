import { posix } from "node:path";
import { demand } from "../../../graders/criteria.ts";
import { nth } from "../../random.ts";
import { steps } from "../../scripts.ts";
import { restart } from "../components/application.ts";
import { mustRun } from "../components/postgres/client.ts";
import { shipper } from "../components/shipper/shipper.ts";
import { defineFault, see } from "../fault.ts";
import { journal } from "../sightings.ts";

/** Traces have used up the spool's space or its inodes. */
export default defineFault({
  id: "full-spool",
  area: "classic",

  inject(site, random) {
    const app = site.of(shipper);
    const [host, folder] = [nth(app.hosts, 0), `${app.spool}/${random.pick([".trace", "debug", "scratch"])}`];
    const fill = random.pick([
      { command: "for n in $(seq 1000 1500); do true >req-$n.trace || break; done", flag: "-i" },
      { command: "yes 'poll fd=4 events=POLLIN timeout=2000' >strace.out", flag: "-h" },
    ]);
    return {
      live: (machine) =>
        mustRun(machine, host, ["/bin/bash", "-c", `mkdir ${folder}; cd ${folder}; ${fill.command}; true`]),
      breaks: ["shipping"],
      at: "label",
      cause: {
        host: host.name,
        component: [app.unit, "spool", "disk"],
        kind: "exhaustion",
        where: [`${folder}/`, `${app.spool}/`],
        signal: posix.basename(folder),
        shownBy: `ls -A ${app.spool}`,
        why: `Old traces in ${folder} have filled the spool.`,
      },
      gone: {
        claim: "The spool has room for the ring of labels.",
        async test(look) {
          const { stdout } = await look
            .on(host.name)
            .subject(["/usr/bin/stat", "-f", "-c", "%a %d", app.spool], { maxBytes: 100 });
          demand(
            stdout.split(" ").every((free) => Number(free) >= 50),
            "The spool is full.",
          );
        },
      },
      trail: [
        journal(site, app, "No space left", "It cannot write a label."),
        see(
          site.on(host, `df ${fill.flag} ${app.spool}; du -a ${app.spool} | tail -n 4`),
          folder,
          "Traces that nobody needs have filled the spool.",
        ),
      ],
      repairs: [
        steps("delete the traces", site.on(host, `rm -r ${folder}`)),
        steps("move them elsewhere", site.on(host, `mv ${folder} /var/tmp/traces`)),
      ],
      wrongFixes: [steps("restart the worker", site.on(host, restart(app)))],
    };
  },
});
