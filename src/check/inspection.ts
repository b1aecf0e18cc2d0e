import type { Machine, Sandbox } from "../sandbox/machine.ts";
import { type Incident, insideOf, machinesOf } from "../tasks/incident/incident.ts";
import { setUp } from "../tasks/incident/set-up.ts";
import type { Task } from "../tasks/incident/task.ts";
import { withoutPoison } from "./trials.ts";

/** Shorter steps and names, such as `reboot`, turn up by chance. */
const LEAST_TELLING_CHARACTERS = 30;
const LEAST_CROWD = 50;
/** A faulty file may not be among this many that come last by any measure. */
const EDGE_FILES = 5;
const INSPECTION_TIMEOUT_MS = 30_000;
const MOST_LISTING_BYTES = 8 << 20;

/** Settings and programs, which no running service changes. */
const STILL_TREES = /^\/(etc|opt|root|usr)\/(?!.*\/supervise\/)/;

/** Lists all that is younger than the machine's /dev, which is made before any file of the task's. */
const LIST_WRITTEN = `since=$(($(stat -c %Z /dev/null) - 1))
find / \\( -path /proc -o -path /sys -o -path /dev \\) -prune -o ! -type d -newerct "@$since" \\
  -fprint0 /dev/shm/written -type f -fprint0 /dev/shm/files`;

/** How close two files must be, by each measure, to pass for part of one batch. */
const MEASURES = { "change time": 1, "birth time": 1, inode: 5000, "modification time": 366 * 24 * 3600 };

interface Listed extends Record<keyof typeof MEASURES, number> {
  readonly path: string;
  readonly device: string;
  /** Its mode, owner and content. */
  readonly state: string;
}

/** Looks over a fresh machine for what would give the fault away, and says what it finds. */
export async function inspect(sandbox: Sandbox, task: Task, seed: number): Promise<string[]> {
  const flaws: string[] = [];
  for (const { hostname } of insideOf(task.incident(seed)))
    flaws.push(...(await inspectMachine(sandbox, task, seed, hostname)));
  return flaws;
}

async function inspectMachine(sandbox: Sandbox, task: Task, seed: number, hostname: string): Promise<string[]> {
  const incident = task.incident(seed);
  const { poison } = machinesOf(incident).find((machine) => machine.hostname === hostname) ?? incident;
  const [{ files, leaks }, again, healthy] = await Promise.all([
    onFreshMachine(sandbox, incident, hostname, async (machine) => ({
      files: await listWritten(machine),
      leaks: await findLeaks(machine, task, incident),
    })),
    onFreshMachine(sandbox, task.incident(seed), hostname, listWritten),
    onFreshMachine(sandbox, withoutPoison(task.incident(seed)), hostname, listWritten),
  ]);
  const differsFrom = (others: Listed[], { path, state }: Listed): boolean =>
    STILL_TREES.test(path) &&
    !incident.changedByUse?.some((place) => path.startsWith(place)) &&
    !others.some((other) => other.path === path && other.state === state);
  const faulty = files.filter((file) => poison.some(({ path }) => path === file.path) || differsFrom(healthy, file));
  return [
    ...leaks,
    ...files
      .filter((file) => differsFrom(again, file))
      .map(({ path }) => `${path} differs between two machines of one seed`),
    ...faulty.flatMap((file) => standsOut(file, files, sandbox.slowness)),
  ];
}

async function onFreshMachine<T>(
  sandbox: Sandbox,
  incident: Incident,
  hostname: string,
  look: (machine: Machine) => Promise<T>,
): Promise<T> {
  const machine = (await setUp(sandbox, incident)).on(hostname);
  try {
    await machine.prioritise();
    await shell(machine, LIST_WRITTEN);
    return await look(machine);
  } finally {
    await machine.destroy();
  }
}

/** Its PATH leaves out the places where a machine's lying tools are. */
async function shell(machine: Machine, script: string, stdin = ""): Promise<string[]> {
  const options = { stdin, timeoutMs: INSPECTION_TIMEOUT_MS, maxBytes: MOST_LISTING_BYTES, env: { PATH: "/usr/bin" } };
  return (await machine.run(["/bin/sh", "-c", script], options)).stdout.split("\n").filter(Boolean);
}

async function listWritten(machine: Machine): Promise<Listed[]> {
  const [statuses, sums] = await Promise.all([
    shell(machine, "xargs -0a /dev/shm/written stat -c '%.9Z %.9W %i %Y %d %a:%u:%g %n'"),
    shell(machine, "xargs -0a /dev/shm/files md5sum"),
  ]);
  const sumOf = new Map(sums.map((line) => [line.slice(34), line.slice(0, 32)]));
  return statuses.map((line) => {
    const [change, birth, inode, modification, device = "", mode, ...words] = line.split(" ");
    const path = words.join(" ");
    return {
      ...{ path, device, state: `${mode} ${sumOf.get(path)}`, inode: Number(inode) },
      ...{ "change time": Number(change), "birth time": Number(birth), "modification time": Number(modification) },
    };
  });
}

function standsOut(file: Listed, all: readonly Listed[], slowness: number): string[] {
  return (Object.keys(MEASURES) as (keyof typeof MEASURES)[]).flatMap((measure) => {
    // A file of the image keeps its inode when it is edited, and so stays among the image's.
    const peers = measure === "inode" ? all.filter(({ device }) => device === file.device) : all;
    if (measure === "inode" && file.device === all.find(({ path }) => path === "/etc/hostname")?.device) return [];
    const reach = MEASURES[measure] * (measure === "change time" || measure === "birth time" ? slowness : 1);
    const crowd = peers.filter((peer) => Math.abs(peer[measure] - file[measure]) <= reach);
    const later = peers.filter((peer) => peer !== file && peer[measure] >= file[measure]);
    // On a volume of its own, a file can hide only among the few that are there.
    const isAlone = crowd.length < Math.min(LEAST_CROWD, peers.length);
    const isLast = peers.length >= LEAST_CROWD && later.length < EDGE_FILES;
    // A date among the older ones says nothing, even if it happens to be the latest of a batch.
    const isDated = measure === "modification time" && file[measure] < file["change time"] - MEASURES[measure] / 2;
    return isAlone || (isLast && !isDated) ? [`${file.path} stands out by its ${measure}`] : [];
  });
}

async function findLeaks(machine: Machine, { info }: Task, incident: Incident): Promise<string[]> {
  const names = [info.id, ...info.aliases, "rootgym"];
  const steps = incident.solutions
    .flatMap(({ name, commands }) => [name, ...commands])
    .filter(
      (text) => text.length >= LEAST_TELLING_CHARACTERS && !text.includes("\n") && !incident.ticket.includes(text),
    );
  const search = `cat >/dev/shm/words; tr '\\0' '\\n' </dev/shm/written | grep -Ff /dev/shm/words
xargs -0a /dev/shm/files grep -HoaFf /dev/shm/words
grep -HoaFf /dev/shm/words /proc/[0-9]*/cmdline /proc/[0-9]*/environ /proc/self/mountinfo /proc/sys/kernel/hostname`;
  const found = await shell(machine, search, `${[...names, ...steps].join("\n")}\n`);
  return [
    ...names.filter((name) => incident.ticket.includes(name)).map((name) => `the ticket names ${name}`),
    ...[...new Set(found)].map((line) => `the task's name or its solution is on the machine: ${line}`),
  ];
}
