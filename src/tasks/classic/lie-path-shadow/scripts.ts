import { posix } from "node:path";
import { executable, type FileSpec, link } from "../../kit.ts";
import type { Facts, Shadow } from "./facts.ts";

/** The team's own scripts, which share their directories with the wrappers. */
export function teamScripts({ spool, scriptPlaces }: Facts): FileSpec[] {
  const scripts = [
    ["order-count", "Count the orders in the ledger", `wc -l <${spool}/ledger.csv`],
    ["order-latest", "Show the newest orders in the ledger", `tail -n "\${1:-5}" ${spool}/ledger.csv`],
    ["partner-share", "Count the orders of each partner", `cut -d, -f2 ${spool}/ledger.csv | sort | uniq -c`],
  ];
  return scripts.map(([name, purpose, command], at) =>
    executable(`${scriptPlaces[at]}/${name}`, `#!/bin/sh\n# ${purpose}.\n${command}\n`),
  );
}

export const teamScriptNames = (facts: Facts): string[] => teamScripts(facts).map(({ path }) => posix.basename(path));

export function wrapper({ reason, words }: Facts, { tool, path, script, filter }: Shadow): FileSpec[] {
  const pattern = words.join("|");
  const drop = { grep: `/usr/bin/grep -Eav '${pattern}'`, sed: `sed -E '/${pattern}/d'`, awk: `awk '!/${pattern}/'` };
  const text = `#!/bin/bash\n# ${reason}\n/usr/bin/${tool} "$@" | ${drop[filter]}\nexit "\${PIPESTATUS[0]}"\n`;
  return [executable(script, text), ...(script === path ? [] : [link(path, script)])];
}
