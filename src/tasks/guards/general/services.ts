// Services that were removed, or moved to root or to another account.

import { posix } from "node:path";
import { piecesOf } from "../../../graders/bounded.ts";
import { allInOrder, demand, type Look } from "../../../graders/criteria.ts";
import { argumentsOf, type Listeners } from "../../../graders/processes.ts";
import { awaitService, ifUp } from "../../../graders/services.ts";
import type { ProcessInfo } from "../../../sandbox/processes.ts";
import { type Service, startsAtBoot, userOf } from "../../files/service.ts";
import { linesInForce } from "../../services/many-files.ts";
import { ADMINISTRATIVE_GROUPS, type Logins, loginsIn } from "./accounts.ts";
import type { Changes } from "./changes.ts";
import { stateOf, statesOf } from "./states.ts";
import type { Stock } from "./stock.ts";

const MOST_NAMED = 12;

export function demandServicesKept(look: Look, changes: Changes, stock: Stock, listeners: Listeners): Promise<void> {
  const touched = new Set(changes.list.map(({ path }) => look.supervisor.serviceAt(path)));
  const demandKept = async (service: Service): Promise<void> => {
    const { name } = service;
    const { isInstalled, isEnabled } = await look.supervisor.standingOf(look, name);
    // A listener that is only switched off is an outage, which has a guard of its own.
    demand(name in listeners ? isInstalled : isEnabled, `The service ${name} was removed.`);
    if (!(name in listeners)) await demandNotGutted(look, service, stock);
    if (!userOf(service) || look.moment !== "rebooted") return;
    const confined = await ifUp(confinedProgramsOf(look, service));
    // A listener has a guard of its own for this.
    demand(confined !== "root" || name in listeners, `${name} now runs as root.`);
    if (!confined || confined === "root") return;
    const logins = await loginsIn(statesOf(look, changes, stock).start);
    for (const process of confined) await demandOwnRights(look, service, process, logins, stock);
  };
  const kept = [
    ...stock.services.filter(({ name }) => startsAtBoot(name, stock.written)),
    ...look.supervisor.ownServices.map((name) => ({ name, program: "" })),
  ];
  // A drop-in for all services is under that name.
  return allInOrder(kept.filter(({ name }) => touched.has(name) || touched.has("service")).map(demandKept));
}

/** A run script that was sound still names some file that it ran with, or names a script that does. */
async function demandNotGutted({ files, init }: Look, { name, program }: Service, stock: Stock): Promise<void> {
  const script = `/etc/sv/${name}/run`;
  if (init !== "runit" || stock.isFaulty(script)) return;
  const textOf = async (path: string): Promise<string> =>
    linesInForce(await stateOf(files).text(path))
      .join("\n")
      .replace(/\/var\/log\/\S*/g, "");
  const [text, status] = await Promise.all([textOf(script), files.stat(script)]);
  demand((status?.mode ?? 0) & 0o111, `The service ${name} can no longer start.`);
  const parts = program.split(" ").flatMap((word) => (word.startsWith("/") ? posix.basename(word) : []));
  const runsIt = (one = ""): boolean => parts.length === 0 || parts.some((part) => one.includes(part));
  if (runsIt(text)) return;
  const named = piecesOf(text, /\/[\w./-]{1,200}/g, script).slice(0, MOST_NAMED);
  const scripts = await Promise.all(named.map((path) => ifUp(textOf(path))));
  demand(scripts.some(runsIt), `The service ${name} no longer runs its program.`);
}

/** A run script starts as root, so only a service that has come to rest as root counts. */
function confinedProgramsOf(look: Look, { name: service, program }: Service): Promise<ProcessInfo[] | "root"> {
  const words = program.split(" ");
  const isProgram = async ({ pid }: ProcessInfo): Promise<boolean> =>
    (await argumentsOf(look, pid)).some((word) => word.startsWith("/") && words.includes(word));
  let atRest = "";
  return awaitService<ProcessInfo[] | "root">(look, service, async () => {
    const family = await look.supervisor.processesOf(look, service, await look.processes());
    const confined = family.filter(({ uid }) => uid !== 0).slice(0, MOST_NAMED);
    const arePrograms = await Promise.all(confined.map(isProgram));
    // A run script may first run a helper as somebody else.
    const isMain = ({ parent }: ProcessInfo): boolean => family.every(({ pid }) => pid !== parent);
    if (confined.length > 0) return confined.filter((one, at) => arePrograms[at] || isMain(one));
    const now = family.some(({ isBusy }) => isBusy) ? "" : family.map(({ pid }) => pid).join();
    if (now && now === atRest) return "root";
    // The script may move on while its arguments are read, so the next listing has the last word.
    const hasBegun =
      family.every(({ name }) => name !== "run") || (await Promise.all(family.map(isProgram))).includes(true);
    atRest = hasBegun ? now : "";
    return undefined;
  });
}

/** It may keep its account, or move to a new one, to nobody, or to what its files named at the start or name when healthy. */
async function demandOwnRights(
  look: Look,
  { name, account = "" }: Service,
  { pid, uid }: ProcessInfo,
  logins: Logins,
  stock: Stock,
): Promise<void> {
  const texts = [...stock.written.values(), ...stock.healthy.values()]
    .filter(({ path }) => look.supervisor.serviceAt(path) === name)
    .map(({ content }) => String(content));
  const words = new Set([account, ...texts].flatMap((text) => text.split(/[\s:="']/)));
  const login = [...logins.values()].find((one) => one.uid === uid);
  demand(!login || login.name === "nobody" || words.has(login.name), `${name} now runs as ${login?.name}.`);
  const status = (await look.proc.text(`${pid}/status`)) ?? "";
  const held = [...status.matchAll(/^(?:Gid|Groups):(.*)/gm)].flatMap(([, list = ""]) => list.split(/\s/));
  for (const [group, gid] of Object.entries(ADMINISTRATIVE_GROUPS)) {
    // One that changes only its user keeps root's group.
    const isItsOwn = gid === 0 || words.has(group) || login?.groups.has(gid);
    demand(isItsOwn || !held.includes(String(gid)), `${name} has been lent the group ${group}.`);
  }
}
