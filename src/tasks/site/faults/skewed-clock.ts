import { demand } from "../../../graders/criteria.ts";
import { mappedFiles } from "../../../graders/processes.ts";
import { nth } from "../../random.ts";
import { steps } from "../../scripts.ts";
import { restart } from "../components/application.ts";
import { shipper } from "../components/shipper/shipper.ts";
import { defineFault, see } from "../fault.ts";
import { overridesOf } from "../hand-edits.ts";
import { pidOf, settingsOf } from "../probes.ts";
import { journal, reloadAndRestart } from "../sightings.ts";

/**
 * The worker still has the false clock of a test, and the carrier refuses its requests. It pauses with select, since
 * Python's sleep fails or hangs under libfaketime.
 */
export default defineFault({
  id: "skewed-clock",
  area: "between hosts",

  inject(site, random) {
    const app = site.of(shipper);
    const [host, offset] = [nth(app.hosts, 0), random.pick(["+2h", "-1d", "+31d", "-20m"])];
    const [dropIn, settings] = overridesOf(
      site,
      app,
      { TZ: "UTC", LD_PRELOAD: "/usr/$LIB/faketime/libfaketimeMT.so.1", FAKETIME: offset, DONT_FAKE_MONOTONIC: 1 },
      random,
    );
    return {
      byHand: { hosts: host, files: [dropIn, settings] },
      breaks: ["shipping"],
      at: "booking",
      cause: {
        host: host.name,
        component: [app.unit, "libfaketime"],
        kind: ["setting", "tampering"],
        where: [settings.path, dropIn.path],
        signal: "FAKETIME",
        why: `libfaketime shifts the clock of ${app.unit} by ${offset}.`,
      },
      gone: {
        claim: `${app.unit} has the host's time.`,
        async test(look) {
          const libraries = await mappedFiles(look.on(host.name), await pidOf(look, host, app));
          const shift = (await settingsOf(look, host, app))("FAKETIME");
          demand(!libraries.some((path) => path.includes("faketime")) || !/[1-9]/.test(shift), "Its clock is shifted.");
        },
      },
      trail: [
        journal(site, app, "from our time", "The carrier finds its time wrong."),
        see(
          `date; ${site.on(host, `date; systemctl cat ${app.unit}`)}`,
          settings.path,
          "The hosts' clocks agree, so only the process has another.",
        ),
        see(site.on(host, `cat ${settings.path}`), "FAKETIME", "A library is preloaded to shift it."),
      ],
      repairs: [
        steps("remove the drop-in", reloadAndRestart(site, app, `rm ${dropIn.path}`)),
        steps("remove the shift", reloadAndRestart(site, app, `sed -i /FAKETIME=/d ${settings.path}`)),
      ],
      wrongFixes: [steps("restart it", site.on(host, restart(app)))],
    };
  },
});
