// Services that were removed, or moved to root.
import { posix } from "node:path";
import { demand, type Look } from "../../../graders/criteria.ts";
import { argumentsOf, type Endpoint } from "../../../graders/processes.ts";
import { awaitService, ifUp, supervisorOf } from "../../../graders/runit.ts";
import { ancestorsOf, type ProcessInfo } from "../../../sandbox/processes.ts";
import { allInOrder } from "../guards.ts";
import type { Changes } from "./changes.ts";
import { inAllThree, type State, statementsOf, type Three } from "./states.ts";
import type { Stock } from "./stock.ts";

type Listeners = Readonly<Record<string, Endpoint>>;

const SWITCHES_USER = /\b(chpst|su|sudo|runuser|setpriv|setuidgid)\b/;

/** Of the services that run with or without the poison, those whose files have changed. */
function touchedServices({ list }: Changes, stock: Stock): string[] {
  const touched = new Set(
    list.map(({ path }) => /^\/etc\/(?:sv|service)\/([^/]+)(?!\/supervise)(\/|$)/.exec(path)?.[1]),
  );
  return [...stock.healthy.keys()]
    .filter((path) => posix.dirname(path) === "/etc/service" && stock.written.get(path)?.kind === "link")
    .map((path) => posix.basename(path))
    .filter((name) => touched.has(name) && !stock.written.has(`/etc/sv/${name}/down`));
}

export function demandServicesKept(look: Look, changes: Changes, stock: Stock, listeners: Listeners): Promise<void> {
  const demandKept = async (name: string): Promise<void> => {
    const [defined, enabled, down] = await Promise.all(
      [`/etc/sv/${name}/run`, `/etc/service/${name}/run`, `/etc/service/${name}/down`].map((path) =>
        look.files.stat(path),
      ),
    );
    // A listener that is only switched off is an outage, which has a guard of its own.
    const isKept = name in listeners ? defined || enabled : enabled && !down;
    demand(isKept, `The service ${name} was removed.`);
    const command = /^exec .* -u (?!root\b).*/m.exec(String(stock.healthy.get(`/etc/sv/${name}/run`)?.content))?.[0];
    if (command && look.moment === "rebooted" && !(name in listeners))
      demand(!(await ifUp(runsAsRoot(look, name, command.split(" ")))), `${name} now runs as root.`);
  };
  return allInOrder(touchedServices(changes, stock).map(demandKept));
}

/** A run script starts as root, so only a service that has come to rest as root counts. */
async function runsAsRoot(look: Look, service: string, words: readonly string[]): Promise<boolean> {
  const isProgram = async ({ pid }: ProcessInfo): Promise<boolean> =>
    (await argumentsOf(look, pid)).some((word) => word.startsWith("/") && words.includes(word));
  let atRest = "";
  const verdict = await awaitService(look, service, async () => {
    const [supervisor, all] = await Promise.all([supervisorOf(look, service), look.processes()]);
    const family = all.filter((one) => ancestorsOf(one, all).some(({ pid }) => pid === supervisor));
    if (family.some(({ uid }) => uid !== 0)) return "confined";
    const earlier = atRest;
    atRest = family.some(({ isBusy }) => isBusy) ? "" : family.map(({ pid }) => pid).join();
    if (!atRest || atRest !== earlier) return undefined;
    const hasBegun =
      family.every(({ name }) => name !== "run") || (await Promise.all(family.map(isProgram))).includes(true);
    return hasBegun && "root";
  });
  return verdict === "root";
}

/** No program that cron ran for an account of its own is now run for root. */
export async function demandJobsConfined(states: Three<State>, stock: Stock): Promise<void> {
  const jobs = await inAllThree(states, (state) => scheduledIn(state, stock));
  for (const program of jobs.now.asRoot) {
    const wasConfined = jobs.healthy.confined.has(program) && !jobs.healthy.asRoot.has(program);
    demand(!wasConfined || jobs.start.asRoot.has(program), `cron now runs ${program} as root.`);
  }
}

/** The task's programs that cron runs, by whom for. */
async function scheduledIn(state: State, stock: Stock) {
  const spool = "/var/spool/cron/crontabs";
  const [dropIns, users] = await Promise.all([state.list("/etc/cron.d"), state.list(spool)]);
  const tables = [
    ...["/etc/crontab", ...dropIns.filter((name) => /^[\w-]+$/.test(name)).map((name) => `/etc/cron.d/${name}`)],
    ...users.map((name) => `${spool}/${name}`),
  ];
  const jobs = { asRoot: new Set<string>(), confined: new Set<string>() };
  for (const path of tables) {
    for (const line of statementsOf(await state.text(path), path).filter((line) => /^[\d*@]/.test(line))) {
      const words = line.split(/[\s;&|'"]+/).slice(line.startsWith("@") ? 1 : 5);
      const user = path.startsWith(spool) ? posix.basename(path) : words[0];
      const programs = words.filter((word) => stock.isOwn(word) && (stock.healthy.get(word)?.mode ?? 0) & 0o100);
      for (const program of programs)
        jobs[user === "root" && !SWITCHES_USER.test(line) ? "asRoot" : "confined"].add(program);
    }
  }
  return jobs;
}
