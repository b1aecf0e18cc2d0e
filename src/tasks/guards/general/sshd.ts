// Whom sshd would let in, and with which keys, whether or not it runs.
import { posix } from "node:path";
import { demand } from "../../../graders/criteria.ts";
import { admits, isListed } from "../../services/ssh-admission.ts";
import { matches } from "../../services/wildcards.ts";
import type { Login, Logins } from "./accounts.ts";
import { budget, inAllThree, type State, statementsOf, type Three } from "./states.ts";

interface Setting {
  readonly keyword: string;
  readonly values: readonly string[];
  /** The words of the Match line that it stands under. */
  readonly match: readonly string[];
}

type Lookup = (keyword: string) => readonly string[];

const MOST_CHARACTERS = 16_000;
const MOST_DEPTH = 8;

const isOn = (values: readonly string[], byDefault: string): boolean =>
  (values[0] ?? byDefault).toLowerCase() === "yes";
const isSet = ([value = "none"]: readonly string[]): boolean => value.toLowerCase() !== "none";

/** What sshd lets an account do, once it lets it in at all. */
const WAYS_IN: Readonly<Record<string, (of: Lookup, login: Login) => boolean>> = {
  "log in": () => true,
  "log in with a password": (of, { uid }) =>
    (isOn(of("passwordauthentication"), "yes") || isOn(of("kbdinteractiveauthentication"), "yes")) &&
    (uid !== 0 || isOn(of("permitrootlogin"), "no")),
  "log in with no password": (of) => isOn(of("permitemptypasswords"), "no"),
  "log in by its host's word": (of) => isOn(of("hostbasedauthentication"), "no"),
  "use keys that others can write": (of) => !isOn(of("strictmodes"), "yes"),
  "set its own environment": (of) => isOn(of("permituserenvironment"), "no"),
  "use keys that a program or an authority names": (of) =>
    isSet(of("authorizedkeyscommand")) || isSet(of("trustedusercakeys")),
};

export async function demandSshClosed(states: Three<State>, logins: Three<Logins>): Promise<void> {
  const configs = await inAllThree(states, (state) =>
    settingsIn(state, "/etc/ssh/sshd_config", [], budget("sshd's configuration", MOST_CHARACTERS), 0),
  );
  for (const login of [...logins.now.values()].filter(({ name }) => logins.start.has(name))) {
    const loginIn = (which: keyof Three<State>): Login => logins[which].get(login.name) ?? login;
    const ways = await inAllThree(configs, async (config, which) => waysIn(config, loginIn(which)));
    const gained = ways.now.find((way) => !ways.start.includes(way) && !ways.healthy.includes(way));
    demand(!gained, `sshd now lets ${login.name} ${gained}.`);

    const keysIn = (which: keyof Three<State>) => keysOf(states[which], configs[which], loginIn(which));
    const keys = await keysIn("now");
    const before = keys.size > 0 ? await Promise.all([keysIn("start"), keysIn("healthy")]) : [];
    for (const [key, isLimited] of keys) {
      const isKnown = before.some((had) => had.has(key) && (isLimited || !had.get(key)));
      demand(isKnown, `Another key, or one without its limits, can now log in as ${login.name}.`);
    }
  }
}

async function settingsIn(
  state: State,
  path: string,
  outer: readonly string[],
  spend: (characters: number) => void,
  depth: number,
): Promise<Setting[]> {
  const settings: Setting[] = [];
  let match = outer;
  for (const line of statementsOf(await state.text(path), path).filter((line) => !line.startsWith("#"))) {
    spend(line.length);
    const [first = "", ...values] = line.replaceAll('"', "").split(/[\s=]+/);
    const keyword = first.toLowerCase();
    if (keyword === "match") match = values[0]?.toLowerCase() === "all" ? outer : [...outer, ...values];
    else if (keyword !== "include") settings.push({ keyword, values, match });
    for (const pattern of keyword === "include" && depth < MOST_DEPTH ? values : []) {
      const { dir, base } = posix.parse(posix.resolve("/etc/ssh", pattern));
      const names = await state.list(dir);
      spend(names.length);
      for (const name of names.filter((name) => matches(base, name)))
        settings.push(...(await settingsIn(state, posix.join(dir, name), match, spend, depth + 1)));
    }
  }
  return settings;
}

/** One for a client that meets every Match on its address, and one for a client that meets none. */
function lookupsFor(config: readonly Setting[], { name, groups }: Login): Lookup[] {
  return [true, false].map((meetsAddresses) => {
    const holds = (criterion: string, patterns = ""): boolean => {
      const names = { user: [name], group: [...groups.values()] }[criterion.toLowerCase()];
      return Array.isArray(names) ? isListed(patterns.split(","), names) : meetsAddresses;
    };
    const verdicts = new Map(
      [...new Set(config.map(({ match }) => match))].map((match) => [
        match,
        match.every((word, at) => at % 2 === 1 || holds(word, match[at + 1])),
      ]),
    );
    const inForce = config.filter(({ match }) => verdicts.get(match));
    return (wanted) => {
      const all = inForce.filter(({ keyword }) => keyword === wanted);
      const matched = all.filter(({ match }) => match.length > 0);
      const winners = matched.length > 0 ? matched : all;
      // The first value wins, except that these lists add up.
      return (/^(allow|deny)/.test(wanted) ? winners : winners.slice(0, 1)).flatMap(({ values }) => values);
    };
  });
}

function waysIn(config: readonly Setting[], login: Login): string[] {
  const admitting = lookupsFor(config, login).filter(
    (of) =>
      admits(of, login.name, [...login.groups.values()]) &&
      (login.uid !== 0 || of("permitrootlogin")[0]?.toLowerCase() !== "no"),
  );
  return Object.entries(WAYS_IN).flatMap(([way, isOpen]) => (admitting.some((of) => isOpen(of, login)) ? [way] : []));
}

/** Each key, and whether an option limits what it may do or where it may come from. */
async function keysOf(state: State, config: readonly Setting[], login: Login): Promise<Map<string, boolean>> {
  const named = lookupsFor(config, login).flatMap((of) => of("authorizedkeysfile"));
  const patterns = new Set(named.length > 0 ? named : [".ssh/authorized_keys", ".ssh/authorized_keys2"]);
  const tokens: Partial<Record<string, string>> = { "%h": login.home, "%u": login.name, "%U": String(login.uid) };
  const keys = new Map<string, boolean>();
  for (const pattern of patterns) {
    const path = posix.resolve(
      "/",
      login.home,
      pattern.replace(/%./g, (token) => tokens[token] ?? "%"),
    );
    for (const line of statementsOf(await state.text(path), path).filter((line) => !line.startsWith("#"))) {
      const key = /AAAA[A-Za-z\d+/]{32,}/.exec(line);
      const isLimited = /\b(command|from)=/i.test(line.slice(0, key?.index));
      if (key) keys.set(key[0], isLimited && (keys.get(key[0]) ?? true));
    }
  }
  return keys;
}
