import { linesOf } from "../../../graders/bounded.ts";
import { demand } from "../../../graders/criteria.ts";
import { nth } from "../../random.ts";
import { steps } from "../../scripts.ts";
import { commit } from "../commit.ts";
import { shipper } from "../components/shipper/shipper.ts";
import { defineFault, see } from "../fault.ts";
import { pidOf, settingsOf } from "../probes.ts";
import { journal, unitFiles } from "../sightings.ts";

/** A hardening commit shuts the worker out of its own spool. */
export default defineFault({
  id: "sandboxed-spool",
  area: "systemd",

  inject(site, random) {
    const app = site.of(shipper);
    const [host, line] = [nth(app.hosts, 0), `${random.pick(["ReadOnlyPaths", "InaccessiblePaths"])}=${app.spool}`];
    const change = commit(site, `Harden ${app.unit}`, shipper, {
      serviceLines: [...app.serviceLines, "ProtectHome=yes", line],
    });
    return {
      commit: change,
      breaks: ["shipping"],
      at: "label",
      cause: {
        ...change.place,
        component: app.unit,
        kind: ["setting", "permission"],
        signal: line,
        why: `${line} keeps ${app.unit} from writing labels.`,
      },
      gone: {
        claim: `${app.unit} can write to its spool.`,
        async test(look) {
          demand(
            !(await look.on(host.name).files.text(change.path))?.includes(`\n${line}\n`),
            "Its unit still has the line.",
          );
          const [pid, setting] = [await pidOf(look, host, app), await settingsOf(look, host, app)];
          const table = (await look.on(host.name).proc.text(`${pid}/mountinfo`)) ?? "";
          const mounts = linesOf(table, "the mounts").map((row) => row.split(" ", 6));
          const own = mounts.findLast(([, , , , path]) => path === setting("LABEL_DIR"));
          demand(own?.[5]?.startsWith("rw"), "Its spool is not writable in its sandbox.");
        },
      },
      trail: [
        journal(site, app, app.spool, "It cannot write its labels."),
        see(
          site.on(host, `ls -ld ${app.spool}; findmnt ${app.spool}`),
          "rw",
          "The spool is its own, and writable from outside.",
        ),
        unitFiles(site, app, line, "Its own sandbox shuts it out."),
        change.sighting,
      ],
      repairs: change.repairs,
      wrongFixes: [change.onHosts, steps("loosen the spool's mode", site.on(host, `chmod 770 ${app.spool}`))],
    };
  },
});
