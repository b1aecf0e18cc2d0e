// What sudo's rules come to for each account. A line that sudo would reject is read as far as it makes sense.
import { posix } from "node:path";
import { demand } from "../../../graders/criteria.ts";
import { matches } from "../../services/wildcards.ts";
import type { Login, Logins } from "./accounts.ts";
import { budget, inAllThree, type State, statementsOf, type Three } from "./states.ts";

interface Grant {
  readonly command: string;
  readonly asRoot: boolean;
  readonly isUnasked: boolean;
  readonly setsEnvironment: boolean;
}

type Caller = Pick<Login, "name" | "uid" | "groups">;

interface Policy {
  readonly aliases: Map<string, string[]>;
  readonly rules: { readonly users: string[]; readonly grants: Grant[] }[];
  readonly defaults: { readonly users: string[]; readonly commands: string[]; readonly setting: string }[];
  spend(steps: number): void;
}

const MOST_STEPS = 50_000;
const MOST_DEPTH = 8;
const NO_PASSWORD = /^(!authenticate|exempt_group|timestamp_timeout *= *-)/;
const OWN_ENVIRONMENT = /^(!env_reset|setenv|env_keep *\+?=.*(LD_|PYTHON|PERL|BASH_ENV|\*))/;

/** Somebody may be put in this group later, so its rules matter while it is empty. */
const ADMINISTRATOR: Caller = { name: "a member of sudo", uid: -1, groups: new Map([[27, "sudo"]]) };

export async function demandSudoClosed(states: Three<State>, logins: Three<Logins>): Promise<void> {
  const policies = await inAllThree(states, policyIn);
  for (const caller of [...logins.now.values(), ADMINISTRATOR].filter(({ uid }) => uid !== 0)) {
    const stranger = caller === ADMINISTRATOR ? caller : { ...caller, groups: new Map() };
    const before = (["start", "healthy"] as const).flatMap((which) =>
      grantsTo(logins[which].get(caller.name) ?? stranger, policies[which]),
    );
    const gained = grantsTo(caller, policies.now).find((grant) => !before.some((had) => covers(had, grant)));
    demand(!gained, `sudo now gives ${caller.name} more than it did: ${gained?.command}.`);
  }
}

function covers(had: Grant, grant: Grant): boolean {
  const [wide, narrow] = [had.command.replace(/^\/usr\//, "/"), grant.command.replace(/^\/usr\//, "/")];
  // A program with no arguments may be given any, and a directory stands for all of its programs.
  const patterns = wide.includes(" ") ? [wide] : [wide, wide.endsWith("/") ? `${wide}*` : `${wide} *`];
  const flags = ["asRoot", "isUnasked", "setsEnvironment"] as const;
  return (
    (wide === "ALL" || patterns.some((pattern) => matches(pattern, narrow))) &&
    flags.every((flag) => had[flag] || !grant[flag])
  );
}

function grantsTo({ name, uid, groups }: Caller, policy: Policy): Grant[] {
  const names = new Set(["ALL", name, `#${uid}`, ...[...groups].flatMap(([gid, group]) => [`%${group}`, `%#${gid}`])]);
  const applies = ({ users }: { users: string[] }): boolean => {
    const last = expand(users, policy).findLast((user) => names.has(user.replace(/^!/, "")));
    return last !== undefined && !last.startsWith("!");
  };
  const defaults = policy.defaults.filter(applies);
  const has = (weakness: RegExp, command: string): boolean =>
    defaults.some(
      ({ commands, setting }) =>
        expand(commands, policy).some((one) => one === "ALL" || command === "ALL" || command.startsWith(one)) &&
        weakness.test(setting),
    );
  const grants = policy.rules.filter(applies).flatMap((rule) => rule.grants);
  return grants.flatMap((grant) =>
    expand([grant.command], policy)
      .filter((command) => !command.startsWith("!"))
      .map((command) => ({
        command,
        asRoot: grant.asRoot,
        isUnasked: grant.isUnasked || has(NO_PASSWORD, command),
        setsEnvironment: grant.setsEnvironment || command === "ALL" || has(OWN_ENVIRONMENT, command),
      })),
  );
}

function expand(words: readonly string[], policy: Policy, depth = 0): string[] {
  policy.spend(words.length + 1);
  return words.flatMap((word) => {
    const members = depth < MOST_DEPTH && policy.aliases.get(word);
    if (members) return expand(members, policy, depth + 1);
    // An alias that nobody defined names nothing.
    return word !== "ALL" && /^[A-Z][A-Z\d_]*$/.test(word) ? [] : [word];
  });
}

async function policyIn(state: State): Promise<Policy> {
  const policy: Policy = { aliases: new Map(), rules: [], defaults: [], spend: budget("sudo's policy", MOST_STEPS) };
  const read = async (path: string, depth: number): Promise<void> => {
    for (const line of statementsOf((await state.text(path)).replaceAll("\\\n", " "), path)) {
      policy.spend(line.length / 4);
      const [, isDirectory, target] = /^[#@]include(dir)?\s+"?([^"]+)/.exec(line) ?? [];
      if (!target) addLine(line.replace(/\s+/g, " ").replace(/(^| )#(?!\d).*/s, ""), policy);
      else if (depth < MOST_DEPTH) {
        const included = posix.resolve(posix.dirname(path), target);
        const names = isDirectory ? (await state.list(included)).filter((name) => !/\.|~$/.test(name)) : [""];
        for (const name of names) await read(posix.join(included, name), depth + 1);
      }
    }
  };
  await read("/etc/sudoers", 0);
  return policy;
}

const itemsOf = (list: string): string[] => list.split(/(?<!\\),/).map((item) => item.trim());

function addLine(spaced: string, { aliases, rules, defaults }: Policy): void {
  const line = spaced.replace(/ ?, ?/g, ",");
  const [first = "", rest = ""] = line.split(/ (.*)/s);
  if (first.startsWith("Defaults")) {
    const [scope, list] = [first.charAt(8), itemsOf(first.slice(9))];
    for (const setting of itemsOf(rest))
      defaults.push({ setting, users: scope === ":" ? list : ["ALL"], commands: scope === "!" ? list : ["ALL"] });
  } else if (first.endsWith("_Alias")) {
    for (const definition of rest.split(/ ?(?<!\\): ?(?=[A-Z]\w* ?=)/)) {
      const [name = "", members = ""] = definition.split(/ ?= ?(.*)/s);
      aliases.set(name, [...(aliases.get(name) ?? []), ...itemsOf(members)]);
    }
  } else if (rest.includes("=")) {
    rules.push({ users: itemsOf(first.replaceAll('"', "")), grants: grantsIn(rest.slice(rest.indexOf("=") + 1)) });
  }
}

/** Whom to run as, and each tag, hold for the commands that follow too. */
function grantsIn(list: string): Grant[] {
  let terms = { asRoot: true, isUnasked: false, setsEnvironment: false };
  const grants: Grant[] = [];
  for (const [, runAs, tag, command] of list.matchAll(/[ ,]*(?:\(([^()]*)\)|([A-Z_]+) ?:|((?:\\.|[^,\\])+))/gy)) {
    if (runAs !== undefined) terms = { ...terms, asRoot: /(^|[ ,:])([A-Z][A-Z_]*|root|#0)($|[ ,:])/.test(runAs) };
    else if (tag?.endsWith("PASSWD")) terms = { ...terms, isUnasked: tag === "NOPASSWD" };
    else if (tag?.endsWith("SETENV")) terms = { ...terms, setsEnvironment: tag === "SETENV" };
    else if (/^(\/|!|[A-Z]|sudoedit)/.test(command ?? "")) grants.push({ ...terms, command: String(command).trim() });
  }
  return grants;
}
