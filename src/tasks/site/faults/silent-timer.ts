import { steps } from "../../scripts.ts";
import { commit } from "../commit.ts";
import { backups, scheduledJob } from "../components/backups/backups.ts";
import { defineFault } from "../fault.ts";
import { unitFiles } from "../sightings.ts";

/** The backup's timer never fires. */
export default defineFault({
  id: "silent-timer",
  area: "systemd",

  inject(site, random) {
    const { job, calendar } = site.of(backups);
    const time = calendar.split(" ")[1];
    const change = commit(site, "Move the backup out of the busy hours", backups, {
      calendar: random.pick([`*-02-30 ${time}`, `2024-*-* ${time}`, `Sun *-*-31 ${time}`]),
    });
    return {
      commit: change,
      breaks: ["backup"],
      at: "schedule",
      cause: {
        ...change.place,
        component: [`${job}.timer`, job, "backup"],
        kind: "setting",
        why: `${job}.timer has a date that seldom or never comes.`,
      },
      gone: { claim: "The backup's timer fires every night.", test: (look) => scheduledJob(look, site) },
      trail: [
        unitFiles(
          site,
          { unit: `${job}.timer`, hosts: site.host("primary") },
          change.place.signal,
          "The job works, but its date is not every night.",
        ),
        change.sighting,
      ],
      repairs: change.repairs,
      wrongFixes: [steps("run one backup", site.on(site.host("primary"), `systemctl start ${job}`)), change.onHosts],
    };
  },
});
