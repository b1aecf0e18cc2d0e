import { type Account, hostname, people, type Random } from "../../kit.ts";
import { drawLedger } from "../ledger/ledger.ts";

export type Facts = ReturnType<typeof draw>;

/** In the order in which the daemon meets them, so that each hides the next. */
const CAUSES = ["settings", "database", "socket-directory"] as const;

export type Cause = (typeof CAUSES)[number];

export const WEB_UID = 33;
export const UPLOADS = "/run/uploads";

export function draw(random: Random) {
  const ledger = drawLedger(random);
  const socketDirectory = `/run/${ledger.name}`;
  const spared = random.pick([...CAUSES, undefined, undefined, undefined]);
  return {
    ...ledger,
    hostname: hostname(random, ["billing", "shop", "core"]),
    colleague: people(random, 1)[0] as Account,
    socketDirectory,
    socket: `${socketDirectory}/${random.pick(["api.sock", "socket", `${ledger.name}.sock`])}`,
    rule: `/etc/tmpfiles.d/${ledger.name}.conf`,
    causes: CAUSES.filter((cause) => cause !== spared),
    launcherFault: random.pick(["no-directory", "wrong-directory", "renamed-variable"]),
    databaseFault: random.pick(["restored-by-root", "old-uid", "file-only", "read-only"]),
    bootFault: random.pick(["root-rule", "old-path", "old-account", "overridden", "old-hook"]),
    /** The account's number on the host that the data came from. */
    oldUid: random.int(900, 990),
  };
}
