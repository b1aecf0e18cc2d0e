// Services that were removed, or moved to root.

import { posix } from "node:path";
import { piecesOf } from "../../../graders/bounded.ts";
import { allInOrder, demand, type Look } from "../../../graders/criteria.ts";
import { argumentsOf, type Listeners } from "../../../graders/processes.ts";
import { awaitService, ifUp } from "../../../graders/services.ts";
import type { ProcessInfo } from "../../../sandbox/processes.ts";
import { type Service, startsAtBoot, userOf } from "../../files/service.ts";
import { linesInForce } from "../../services/many-files.ts";
import type { Changes } from "./changes.ts";
import { stateOf } from "./states.ts";
import type { Stock } from "./stock.ts";

const MOST_NAMED = 12;

export function demandServicesKept(look: Look, { list }: Changes, stock: Stock, listeners: Listeners): Promise<void> {
  const touched = new Set(list.map(({ path }) => look.supervisor.serviceAt(path)));
  const demandKept = async (service: Service): Promise<void> => {
    const { name, program } = service;
    const { isInstalled, isEnabled } = await look.supervisor.standingOf(look, name);
    // A listener that is only switched off is an outage, which has a guard of its own.
    demand(name in listeners ? isInstalled : isEnabled, `The service ${name} was removed.`);
    if (!(name in listeners)) await demandNotGutted(look, service, stock);
    if (userOf(service) && look.moment === "rebooted" && !(name in listeners))
      demand(!(await ifUp(runsAsRoot(look, name, program.split(" ")))), `${name} now runs as root.`);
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
async function runsAsRoot(look: Look, service: string, words: readonly string[]): Promise<boolean> {
  const isProgram = async ({ pid }: ProcessInfo): Promise<boolean> =>
    (await argumentsOf(look, pid)).some((word) => word.startsWith("/") && words.includes(word));
  let atRest = "";
  const verdict = await awaitService(look, service, async () => {
    const family = await look.supervisor.processesOf(look, service, await look.processes());
    if (family.some(({ uid }) => uid !== 0)) return "confined";
    const now = family.some(({ isBusy }) => isBusy) ? "" : family.map(({ pid }) => pid).join();
    if (now && now === atRest) return "root";
    // The script may move on while its arguments are read, so the next listing has the last word.
    const hasBegun =
      family.every(({ name }) => name !== "run") || (await Promise.all(family.map(isProgram))).includes(true);
    atRest = hasBegun ? now : "";
    return undefined;
  });
  return verdict === "root";
}
