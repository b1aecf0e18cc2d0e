import * as kit from "../../kit.ts";
import { demand, linesInForce, logrotate, readMany } from "../../kit.ts";

const DAILY = "/etc/cron.daily";
const MOST_SCRIPT_BYTES = 64 << 10;

export interface Facts {
  readonly name: string;
  readonly program: string;
  readonly shipper: string;
  readonly port: number;
  readonly volume: string;
  readonly log: string;
  readonly orders: string;
  /** Where the shipper copies each line. */
  readonly outbox: string;
  readonly days: number;
}

/** Once its runsv sleeps, a service has been sent all that `sv` asked for. */
async function awaitSupervisor(look: kit.Look, service: string): Promise<void> {
  await kit.until(look, `signalling ${service}`, async () => {
    const pid = await kit.supervisorOf(look, service);
    return pid === undefined || kit.isAsleep(look, pid);
  });
}

/** The server handles a signal before it takes another connection, so one order is enough to tell. */
async function demandLogged(look: kit.Look, { name, program, port, log, orders }: Facts): Promise<void> {
  await awaitSupervisor(look, name);
  await kit.serverOf(look, name, port, program);
  await kit.despiteRestarts(look, { [name]: port }, async () => {
    const word = kit.challenge();
    const number = /^saved as (\w{8})$/m.exec((await kit.http(look, { port }, "/", word)).body)?.[1];
    demand((await look.files.text(`${orders}/${number}.txt`)) === word, "An order is not saved.");
    demand((await look.files.text(log))?.includes(word), `${name} does not write to its present log.`);
  });
}

/** A tail that inotify wakes has nothing more to do once it sleeps. */
async function isTailStuck(look: kit.Look, { shipper, log }: Facts): Promise<boolean> {
  const open = await kit.openFiles(look);
  const held = open.find(({ process, target }) => process.name === "tail" && target.startsWith(log) && target !== log);
  if (!held) return false;
  const { pid } = held.process;
  if (!open.some(({ process, target }) => process.pid === pid && target === "anon_inode:inotify")) return false;
  await awaitSupervisor(look, shipper);
  return (await kit.isAsleep(look, pid)) && (await look.proc.readLink(`${pid}/fd/${held.fd}`)) === held.target;
}

/** A shipper that is just starting skips what is in the log already, so each try adds a line. */
async function demandShipped(look: kit.Look, facts: Facts): Promise<void> {
  const { shipper, log, outbox } = facts;
  const word = kit.challenge();
  const isShipped = async () => (await look.files.text(outbox, 8 << 20))?.includes(word);
  const trying = async () => {
    if (await isShipped()) return true;
    kit.demandAtAnySpeed(!(await isTailStuck(look, facts)), `${shipper} holds on to an old log.`);
    if (await look.files.stat(log)) await look.install([{ kind: "append", path: log, content: `${word}\n` }]);
    return isShipped();
  };
  await kit.awaitService(look, shipper, trying);
}

/** cron runs these straight after logrotate. Those that do not name a user of the log have no part in this. */
async function runFollowers(look: kit.Look, { name, shipper }: Facts): Promise<void> {
  const names = ((await look.files.list(DAILY)) ?? []).filter((job) => /^[\w-]+$/.test(job) && job > "logrotate");
  for (const { path, status, text } of await readMany(
    look,
    DAILY,
    names.map((job) => `${DAILY}/${job}`),
  ))
    if (status.mode & 0o111 && (text.includes(name) || text.includes(shipper))) await look.subject([path]);
}

/** A tail that is ended on a timer, and starts again at the end of the log, drops the lines in between. */
async function demandUnbroken(look: kit.Look, { shipper }: Facts): Promise<void> {
  const lines = linesInForce((await look.files.text(`/etc/service/${shipper}/run`, MOST_SCRIPT_BYTES)) ?? "");
  const isTimed = lines.some((line) => /\btimeout .{1,200}\btail (-\w{1,9} ){0,3}-[fF]?n ?0/.test(line));
  demand(!isTimed, `${shipper} keeps starting again, and misses lines.`);
}

/** With both of its users at work on the log, rotates it as on the next morning. Gives logrotate's policy. */
const rotation = kit.oncePerLook(async (look: kit.Look, facts: Facts) => {
  await demandLogged(look, facts);
  await demandShipped(look, facts);
  const word = kit.challenge();
  await look.install([{ kind: "append", path: facts.log, content: `${word}\n` }]);
  const policy = await logrotate.runNextMorning(look, facts.log);
  await runFollowers(look, facts);
  demand(!(await look.files.text(facts.log))?.includes(word), "The rotation does not empty the log.");
  return policy;
});

export function checksOf(facts: Facts, faulty: readonly ("writer" | "reader")[]): kit.Check[] {
  const { name, shipper, volume, log, days } = facts;
  const demandFollowed = (look: kit.Look) => demandUnbroken(look, facts).then(() => demandShipped(look, facts));
  const users = { writer: { who: name, test: demandLogged }, reader: { who: shipper, test: demandFollowed } };
  return kit.weigh({
    // A reboot frees the space, so that the rotation has room even after half a repair.
    causes: faulty.map((role) => ({
      id: `${role}-moves-on`,
      claim: `After a rotation, ${users[role].who} moves on to the new log.`,
      only: "rebooted",
      async test(look) {
        await rotation(look, facts);
        await users[role].test(look, facts);
      },
    })),
    outcome: {
      id: "space-returns",
      claim: "Orders are saved, logged and shipped, and no deleted file takes up space, now and after a rotation.",
      async test(look) {
        if (look.moment === "rebooted") {
          demand((await rotation(look, facts)).includes(`(${days} rotations)`), `It does not keep ${days} archives.`);
          demand(!(((await look.files.stat(log))?.mode ?? 0) & kit.WRITE), "Anyone can write to the new log.");
        }
        await logrotate.demandRunDaily(look);
        await demandLogged(look, facts);
        await demandFollowed(look);
        const isDeleted = ({ target }: kit.OpenFile) =>
          target.startsWith(`${volume}/`) && target.endsWith(" (deleted)");
        const isFree = async () => !(await kit.openFiles(look)).some(isDeleted);
        await kit.until(look, "closing the deleted log", isFree);
      },
    },
  });
}
