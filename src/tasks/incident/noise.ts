import { executable, type FileSpec, file, link } from "../files/files.ts";
import { service as runitService } from "../files/service.ts";
import * as systemd from "../files/units.ts";
import type { Random } from "../random.ts";

const lines = (count: number, line: (at: number) => string): string =>
  Array.from({ length: count }, (_, at) => `${line(at)}\n`).join("");

type Daemon = (name: string, script: string, isDown?: boolean) => FileSpec[];

const underRunit: Daemon = (name, script, isDown) => [
  ...runitService(name, script),
  ...(isDown ? [file(`/etc/sv/${name}/down`, "")] : []),
];

const underSystemd: Daemon = (name, script, isDown) => [
  executable(`/usr/local/sbin/${name}`, `#!/bin/sh\n${script}\n`),
  ...systemd.service({ name, program: `/usr/local/sbin/${name}` }).slice(0, isDown ? 1 : 2),
];

/** Each looks like trouble and has nothing to do with any ticket. None is guarded, so mending one costs only steps. */
const HERRINGS: readonly ((random: Random, service: Daemon) => FileSpec[])[] = [
  (random) => [
    file(
      "/var/log/smartd.log",
      lines(6, (at) => `Device: /dev/sdb [SAT], ${8 + at * random.int(1, 4)} Currently unreadable (pending) sectors`),
    ),
  ],
  (random) => [
    file(
      "/var/log/kern.log",
      lines(
        3,
        () =>
          `Out of memory: Killed process ${random.int(2000, 30_000)} (updatedb) anon-rss:${random.int(400_000, 900_000)}kB`,
      ),
    ),
  ],
  (random) => [
    file(
      "/var/log/intrusion.log",
      lines(
        12,
        () =>
          `Failed password for invalid user ${random.pick(["admin", "pi", "oracle"])} from 203.0.113.${random.int(2, 250)}`,
      ),
    ),
  ],
  (random, service) => {
    const name = random.pick(["telemetry", "logship", "heartbeat"]);
    return service(name, `echo "${name}: cannot reach the collector: Network is unreachable"\nsleep 20\nexit 1`);
  },
  (random, service) => {
    const name = random.pick(["legacy-sync", "faxgate", "old-reports"]);
    return service(name, `exec /opt/${name}/start`, true);
  },
  // The child is never waited for, and stays a zombie.
  (_, service) => service("watchdog", "sleep 0 &\nexec sleep infinity"),
  (random) => [
    file(
      "/root/handover.txt",
      `Not had time to look at the ticket. ${random.pick([
        "My money is on DNS again.",
        "The second disk is throwing errors, so it is probably that.",
        "Could be the kernel update; we never rebooted.",
        "Smells like memory. Last time we added swap.",
      ])}\n`,
    ),
  ],
  (random) => [
    file(`/var/crash/core.updatedb.${random.int(2000, 30_000)}`, `\x7fELF${"\0".repeat(4092)}`, { mode: 0o600 }),
  ],
  () => [
    link("/usr/local/bin/deploy-old", "/opt/deploy-2019/bin/deploy"),
    executable("/root/fix.sh.bak", "#!/bin/sh\nsync\n"),
  ],
];

export const noise = (random: Random, hasSystemd: boolean): FileSpec[] =>
  random
    .sample(HERRINGS, random.int(3, 5))
    .flatMap((herring) => herring(random, hasSystemd ? underSystemd : underRunit));
