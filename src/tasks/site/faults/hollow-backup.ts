import { commit } from "../commit.ts";
import { backups, demandBackup, STORE } from "../components/backups/backups.ts";
import { defineFault, see } from "../fault.ts";

/** The backup runs and succeeds, and leaves the orders out. */
export default defineFault({
  id: "hollow-backup",
  area: "data",

  inject(site, random) {
    const { job, options, store, script } = site.of(backups);
    const option = random.pick([
      "--schema-only",
      "--exclude-table-data='order*'",
      "--table='prod*'",
      "--section=pre-data",
    ]);
    const change = commit(site, "Leave needless things out of the dump", backups, { options: [...options, option] });
    return {
      commit: change,
      breaks: ["backup"],
      at: "dump",
      cause: {
        ...change.place,
        component: [job, "backup", "pg_dump"],
        kind: ["setting", "bug"],
        why: `${script} runs pg_dump with ${option}.`,
      },
      gone: {
        claim: "A backup holds the orders.",
        only: "rebooted",
        isDear: true,
        test: (look) => change.demandUndone(look).then(() => demandBackup(look, site)),
      },
      trail: [
        see(site.on(store, `zgrep -c @mail ${STORE.folder}/*`), ":0", "The new dump has no order in it."),
        change.sighting,
      ],
      repairs: change.repairs,
      wrongFixes: [change.onHosts],
    };
  },
});
