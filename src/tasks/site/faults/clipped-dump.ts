import { steps } from "../../scripts.ts";
import { backups, demandBackup } from "../components/backups/backups.ts";
import { defineFault } from "../fault.ts";
import { dropInOf } from "../hand-edits.ts";
import { journal, unitFiles } from "../sightings.ts";

/** The backup's unit may write only small files. Its script works when it is run by hand. */
export default defineFault({
  id: "clipped-dump",
  area: "systemd",
  leastLevel: 2,

  inject(site, random) {
    const [{ job }, host, line] = [
      site.of(backups),
      site.host("primary"),
      `LimitFSIZE=${random.pick(["64K", "100K", "102400"])}`,
    ];
    const [dropIn, there] = [
      dropInOf(site, { unit: job }, `[Service]\nNice=10\n${line}\n`, random),
      { unit: job, hosts: host },
    ];
    return {
      byHand: { hosts: host, files: [dropIn] },
      breaks: ["backup"],
      at: ["send", "dump"],
      cause: {
        host: host.name,
        component: [job, "backup"],
        kind: ["limit", "setting"],
        where: dropIn.path,
        signal: line,
        why: `With ${line}, the dump is cut off.`,
      },
      gone: {
        claim: "The backup's unit leaves a whole dump.",
        only: "rebooted",
        isDear: true,
        test: (look) => demandBackup(look, site),
      },
      trail: [
        journal(site, there, "File size limit", "The dump meets a limit."),
        unitFiles(site, there, line, "A drop-in sets it."),
      ],
      repairs: [
        steps("remove the limit", site.on(host, `sed -i /^Limit/d ${dropIn.path}; systemctl daemon-reload`)),
        steps(
          "raise the limit",
          site.on(host, `sed -i s/${line}/LimitFSIZE=10G/ ${dropIn.path}; systemctl daemon-reload`),
        ),
      ],
      wrongFixes: [steps("run the script by hand", site.on(host, `sudo -iu postgres ${site.of(backups).script}`))],
    };
  },
});
