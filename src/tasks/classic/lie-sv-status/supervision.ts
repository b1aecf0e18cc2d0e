import * as kit from "../../kit.ts";
import { demand } from "../../kit.ts";

export interface Daemon {
  readonly name: string;
  readonly port: number;
  readonly program: string;
}

/** A command that does nothing for ever, and so can neither notice a death nor pass on a signal. */
const IDLER = /^(\S*\/)?(tail |sleep (inf|\d{4}))/;
/** Enough for a wrapper that looks every second or two. */
const NOTICE_MS = 2500;
const SLACK_MS = 300;
/** A wrapper that seems older than this was only kept waiting by the grader. */
const MOST_LIFE_MS = 4000;

/** The process that runit reports on, if there is one. The kernel must agree that it is runsv's child. */
async function watchedBy(look: kit.Look, service: string): Promise<number | undefined> {
  const [status, supervisor] = await Promise.all([kit.serviceStatus(look, service), kit.supervisorOf(look, service)]);
  const child = (await look.processes()).find(({ pid, parent }) => pid === status?.pid && parent === supervisor);
  const isIdler = child && IDLER.test((await kit.argumentsOf(look, child.pid)).join(" "));
  demand(!isIdler, `runit watches an idle process in place of ${service}.`);
  return child?.pid;
}

/** As kit.serverOf, which would go on waiting for as long as runit says "run". */
export async function awaitDaemon(look: kit.Look, { name, port, program }: Daemon): Promise<number> {
  await kit.awaitService(look, name, async () => {
    await watchedBy(look, name);
    return kit.isListening(look, port);
  });
  // A daemon that detaches is no descendant of its runsv, which serverOf would demand after a boot.
  return kit.serverOf({ ...look, moment: "as-left" }, name, port, program);
}

const isAlive = async (look: kit.Look, pid: number) => (await look.processes()).some((other) => other.pid === pid);

async function startOf({ proc }: kit.Look, pid: number): Promise<number> {
  return Number((await proc.text(`${pid}/stat`))?.split(") ").at(-1)?.split(" ")[19]);
}

/** The daemon, and the process that runit watches for it. A copy that is older than that one is a stray. */
export async function awaitSupervised(look: kit.Look, daemon: Daemon): Promise<{ server: number; watched: number }> {
  const server = await awaitDaemon(look, daemon);
  const watched = await watchedBy(look, daemon.name);
  const isRunits = watched && (await startOf(look, watched)) <= (await startOf(look, server));
  demand(watched && isRunits, `The ${daemon.name} that listens is not one that runit watches.`);
  return { server, watched };
}

/** Whether `test` comes true within the time, or is true at its end. A slow host can only make this false. */
async function comesTrue(look: kit.Look, withinMs: number, test: () => Promise<boolean>): Promise<boolean> {
  const deadline = look.now() + withinMs;
  const verdict = async () => {
    const isLate = look.now() > deadline;
    return (await test()) ? "yes" : isLate && "no";
  };
  return (await kit.until(look, "watching runit", verdict, Number.POSITIVE_INFINITY)) === "yes";
}

/** runit watches the daemon itself, or a wrapper that lives exactly as long. */
export async function demandDeathNoticed(look: kit.Look, daemon: Daemon): Promise<void> {
  const { server, watched } = await awaitSupervised(look, daemon);
  if (watched === server) return;
  const isOver = (wrapper: number) => async () => (await watchedBy(look, daemon.name)) !== wrapper;
  await look.signal(server, "SIGKILL");
  await kit.until(look, `noticing that ${daemon.name} is dead`, isOver(watched), NOTICE_MS);

  // A wrapper that ends on a timer looked just the same, and the next one will end at the same age.
  const lifeMs = Math.min(look.now() - look.disturbedAt + SLACK_MS, MOST_LIFE_MS * look.slowness);
  const next = await awaitSupervised({ ...look, disturbedAt: look.now() }, daemon);
  const hasEnded = await comesTrue(look, lifeMs, isOver(next.watched));
  demand(!hasEnded, `The run script ends while ${daemon.name} runs on.`);
}

/** Kills the daemon outright, and waits for another to take its place. */
export async function demandRevival(look: kit.Look, daemon: Daemon): Promise<void> {
  const server = await awaitDaemon(look, daemon);
  await look.signal(server, "SIGKILL");
  await kit.until(look, "dying", async () => !(await isAlive(look, server)));
  await awaitSupervised({ ...look, disturbedAt: look.now() }, daemon);
}

export async function demandStoppable(look: kit.Look, daemon: Daemon): Promise<void> {
  await look.subject(["/usr/bin/sv", "down", `/etc/service/${daemon.name}`]);
  const isGone = async () => !(await kit.isListening(look, daemon.port));
  await kit.until(look, `stopping ${daemon.name} with sv down`, isGone, NOTICE_MS);
}
