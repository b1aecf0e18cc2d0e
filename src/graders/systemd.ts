// systemd as a grader sees it: by the kernel's cgroups, the unit files and a clean journalctl.
import type { Probes } from "../sandbox/machine.ts";
import type { ProcessInfo } from "../sandbox/processes.ts";
import { inBatches } from "./bounded.ts";
import { demand } from "./criteria.ts";
import type { Supervisor } from "./supervisor.ts";

/** In the order in which they win. */
const UNIT_FOLDERS = ["/etc/systemd/system", "/usr/local/lib/systemd/system", "/lib/systemd/system"];
const MOST_WANTING = 200;
const JOURNAL = "/var/log/journal";
const MOST_JOURNAL = { files: 40, bytes: 16 << 20 };
/** systemd is asked no sooner and no more often than this, since most waits end before. */
const ASKING_INTERVAL_MS = 250;

/** A service's name may leave out ".service". */
export const unitOf = (name: string): string =>
  /\.(service|socket|timer|path|mount|target)$/.test(name) ? name : `${name}.service`;

/** The line ends in the unit's cgroup, or in one that the unit has made below it. */
async function cgroupOf({ proc }: Probes, { pid }: ProcessInfo): Promise<string[]> {
  const lines = (await proc.text(`${pid}/cgroup`))?.split("\n") ?? [];
  return lines.find((line) => line.startsWith("0::"))?.split("/") ?? [];
}

/** All that the journal holds of a unit, or of the machine, a line for each entry. The machine can add to it. */
export async function journalOf(probes: Probes, unit?: string, ...options: string[]): Promise<string> {
  const folders = ((await probes.files.list(JOURNAL)) ?? []).slice(0, MOST_JOURNAL.files);
  const listings = await Promise.all(
    folders.map(async (id) =>
      ((await probes.files.list(`${JOURNAL}/${id}`)) ?? []).map((name) => `${JOURNAL}/${id}/${name}`),
    ),
  );
  const paths = listings.flat();
  demand(paths.length <= MOST_JOURNAL.files, "The journal has too many files to read.");
  const files: Record<string, Buffer> = {};
  let left = MOST_JOURNAL.bytes;
  for (const [at, path] of paths.entries()) {
    const bytes = (await probes.files.read(path, left)) ?? Buffer.alloc(0);
    files[`${at}.journal`] = bytes;
    left -= bytes.length;
  }
  const argv = [
    "journalctl",
    "--directory=/tmp",
    "--quiet",
    "--output=cat",
    ...(unit ? [`--unit=${unitOf(unit)}`] : []),
  ];
  return (await probes.observe([...argv, ...options], { files })).stdout;
}

export const systemd: Supervisor = {
  ownServices: ["systemd-journald", "networking"],

  async processesOf(probes, service, all) {
    const cgroups = await inBatches(all, (process) => cgroupOf(probes, process));
    return all.filter((_, at) => cgroups[at]?.includes(unitOf(service)));
  },

  // A login is in sshd's own cgroup, so there only the main process counts.
  supervises: async (probes, process) =>
    process.parent === 1 && (await cgroupOf(probes, process)).some((name) => name.endsWith(".service")),

  async standingOf({ files }, service) {
    const unit = unitOf(service);
    const definitions = UNIT_FOLDERS.flatMap((folder) =>
      [unit, unit.replace(/@.*\./, "@.")].map((name) => `${folder}/${name}`),
    );
    const statuses = await Promise.all(definitions.map((path) => files.stat(path)));
    const winner = statuses.find((status) => status !== undefined);
    const listings = await Promise.all(
      UNIT_FOLDERS.map(async (folder) => ((await files.list(folder)) ?? []).map((name) => `${folder}/${name}`)),
    );
    const wanting = listings.flat().filter((path) => /\.(wants|requires)$/.test(path));
    demand(wanting.length <= MOST_WANTING, "Too many units want others to check them all.");
    const links = await Promise.all(wanting.map((folder) => files.stat(`${folder}/${unit}`, { follow: false })));
    const isMasked = winner?.type !== "file" || winner.size === 0;
    return { isInstalled: winner !== undefined, isEnabled: !isMasked && links.some((link) => link !== undefined) };
  },

  serviceAt: (path) =>
    /^\/(?:etc|usr\/lib)\/systemd\/system\/(?:[^/]+\.(?:wants|requires)\/)?([^/]+?)(?:\.service)?(?:\.d(?:\/.*)?)?$/s.exec(
      path,
    )?.[1],

  // The machine can forge what systemctl says, so that may shorten a wait and never earns credit.
  watch(wait, service) {
    let [askedAt, firstRestarts] = [wait.disturbedAt, Number.NaN];
    return async () => {
      if (wait.now() < askedAt + ASKING_INTERVAL_MS * wait.slowness) return undefined;
      const { stdout } = await wait.subject([
        "/usr/bin/systemctl",
        "show",
        "-p",
        "ActiveState,Job,NRestarts",
        unitOf(service),
      ]);
      askedAt = wait.now();
      const restarts = Number(/^NRestarts=(\d+)$/m.exec(stdout)?.[1]);
      if (Number.isNaN(firstRestarts)) firstRestarts = restarts;
      if (restarts - firstRestarts > 2) return "keeps exiting";
      const state = /^Job=\d/m.test(stdout) ? undefined : /^ActiveState=(failed|inactive)$/m.exec(stdout)?.[1];
      return state && (state === "failed" ? "has failed" : "is stopped");
    };
  },

  logOf: (probes, service) => journalOf(probes, service, "--lines=20"),
};
