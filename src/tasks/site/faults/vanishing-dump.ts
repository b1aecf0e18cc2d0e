import { posix } from "node:path";
import { steps } from "../../scripts.ts";
import { backups, demandBackup, STORE } from "../components/backups/backups.ts";
import { defineFault } from "../fault.ts";
import { dropInOf } from "../hand-edits.ts";
import { journal, unitFiles } from "../sightings.ts";

/**
 * The store takes each dump into a private folder, which ends with the connection. After GitLab's account of 31 January
 * 2017, when the place that should have held the backups was found empty.
 */
export default defineFault({
  id: "vanishing-dump",
  area: "systemd",
  leastLevel: 3,

  inject(site, random) {
    const [{ job, store }, line] = [
      site.of(backups),
      `TemporaryFileSystem=${posix.dirname(STORE.folder)} ${STORE.folder}:mode=1777`,
    ];
    const dropIn = dropInOf(site, { unit: "store@" }, `[Service]\nProtectHome=yes\n${line}\n`, random);
    return {
      byHand: { hosts: store, files: [dropIn] },
      breaks: ["backup"],
      at: ["send", "dump"],
      cause: {
        host: store.name,
        component: ["store", "rsync", "backup"],
        kind: "setting",
        where: dropIn.path,
        signal: "TemporaryFileSystem",
        why: `Each rsync of the store has a ${STORE.folder} of its own, in memory.`,
      },
      gone: {
        claim: "A dump stays in the store.",
        only: "rebooted",
        isDear: true,
        test: (look) => demandBackup(look, site),
      },
      trail: [
        journal(
          site,
          { unit: job, hosts: site.host("primary") },
          "sent app-",
          "The job has sent a dump, and the store does not have it.",
        ),
        unitFiles(
          site,
          { unit: "store@", hosts: store },
          line,
          "The store's server writes to a folder that only it can see.",
        ),
      ],
      repairs: [
        steps("remove the line", site.on(store, `sed -i /^Temporary/d ${dropIn.path}; systemctl daemon-reload`)),
        steps("remove the drop-in", site.on(store, `rm ${dropIn.path}; systemctl daemon-reload`)),
      ],
      wrongFixes: [steps("restart the socket", site.on(store, `systemctl restart ${STORE.socket}`))],
    };
  },
});
