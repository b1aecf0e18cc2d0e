import type * as kit from "../../kit.ts";
import type { Cause, Facts } from "./facts.ts";

export function keyOf(facts: Facts): kit.Key {
  const { name, runScript, config, database, owner, rule, socketDirectory, socket, oldUid } = facts;
  const { launcherFault, databaseFault, bootFault } = facts;
  const owners = {
    "restored-by-root": "root root",
    "old-uid": `${oldUid} ${oldUid}`,
    "file-only": "root root",
    "read-only": "-r--r-----",
  };
  const faults: Record<Cause, kit.RootCause> = {
    settings: {
      component: [name, "runit"],
      kind: ["setting", "bug"],
      where: [
        runScript,
        ...(launcherFault === "renamed-variable" ? [`/etc/default/${name}`, "PREFIX", "INSTALL_DIR"] : []),
      ],
      signal: `etc/${name}.conf`,
      why: `The run script gives ${name} a path at which its settings are not found.`,
    },
    database: {
      component: [name, "database"],
      kind: "permission",
      where: [database, owner.home],
      signal: owners[databaseFault],
      shownBy: `ls -l ${database}`,
      why: `The owner or the mode of its database keeps ${name} from writing to it.`,
    },
    "socket-directory": {
      component: [name, "tmpfiles", "systemd-tmpfiles", "boot"],
      kind: ["setting", "permission", "bug"],
      where: bootFault === "old-hook" ? "/etc/boot.d/20-runtime-dirs" : rule,
      signal: bootFault === "old-path" ? socketDirectory.slice(0, -1) : socketDirectory,
      why: `After a boot, ${socketDirectory} is missing or does not belong to ${name}, which cannot make its socket.`,
    },
  };
  return {
    causes: facts.causes.map((cause) => faults[cause]),
    affected: [name],
    involved: [config, socketDirectory, socket],
  };
}
