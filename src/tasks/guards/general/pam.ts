// Runs PAM's stacks on paper, with each module's answer given.
import { posix } from "node:path";
import { demand } from "../../../graders/criteria.ts";
import { budget, inAllThree, type State, statementsOf, type Three } from "./states.ts";

const DIRECTORY = "/etc/pam.d";
const MOST_LINES = 20_000;
const MOST_DEPTH = 8;

type Answer = "success" | "ignore" | "failure";

interface Rule {
  /** What to do, by the module's answer. */
  readonly actions: ReadonlyMap<string, string>;
  readonly module: string;
  readonly hasPath: boolean;
  readonly options: readonly string[];
}

const CONTROLS = new Map([
  ["required", "success=ok ignore=ignore default=bad"],
  ["requisite", "success=ok ignore=ignore default=die"],
  ["sufficient", "success=done default=ignore"],
  ["optional", "success=ok default=ignore"],
]);

/** As somebody finds them who is not root and has no password to give. Any other module lets them by. */
function toStranger({ module, options }: Rule): Answer {
  if (["unix", "deny", "rootok"].includes(module)) return "failure";
  const isSilent = ["env", "faildelay", "cap", "group", "warn", "nologin"].includes(module);
  return isSilent || (module === "wheel" && !options.includes("trust")) ? "ignore" : "success";
}

const refusedBy =
  (...modules: string[]) =>
  ({ module }: Rule): Answer =>
    module === "deny" || modules.includes(module) ? "failure" : "success";

const CALLERS = [
  { type: "auth", answer: toStranger, who: "anyone without a password" },
  ...["unix", "access", "time", "nologin"].map((module) => {
    return { type: "account", answer: refusedBy(module), who: `an account that pam_${module} refuses` };
  }),
];

export async function demandPamClosed(states: Three<State>): Promise<void> {
  const spend = budget("PAM's configuration", MOST_LINES);
  const installed = await modulesIn(states.now);
  const admits = (stack: readonly Rule[], answerOf: (rule: Rule) => Answer): boolean =>
    succeeds(stack, (rule) => (rule.hasPath || installed.has(rule.module) ? answerOf(rule) : "failure"));
  // A name with a dot is somebody's backup.
  const services = (await states.start.list(DIRECTORY)).filter((name) => !/^common-|\./.test(name));
  for (const service of services) {
    for (const type of ["auth", "account", "session"]) {
      const stacks = await inAllThree(states, async (state) => {
        const own = await stackOf(state, service, type, spend);
        return own.length > 0 ? own : stackOf(state, "other", type, spend);
      });
      const before = [stacks.start, stacks.healthy];
      for (const { answer, who } of CALLERS.filter((caller) => caller.type === type)) {
        const isGain = admits(stacks.now, answer) && !before.some((stack) => admits(stack, answer));
        demand(!isGain, `PAM now lets ${who} use ${service}.`);
      }
      const isLockout = !admits(stacks.now, refusedBy()) && before.every((stack) => admits(stack, refusedBy()));
      demand(!isLockout, `PAM now lets nobody use ${service}.`);
    }
  }
}

const nameOf = (module: string): string => posix.basename(module, ".so").replace(/^pam_/, "");

/** A rule that names any other fails, so one slip of the finger can shut everybody out. */
async function modulesIn(state: State): Promise<Set<string>> {
  const triplet = (await state.list("/usr/lib")).find((name) => name.endsWith("-linux-gnu"));
  const folders = [`/usr/lib/${triplet}/security`, "/usr/lib/security"];
  return new Set((await Promise.all(folders.map(state.list))).flat().map(nameOf));
}

async function stackOf(state: State, name: string, type: string, spend: (lines: number) => void, depth = 0) {
  const path = posix.resolve(DIRECTORY, name);
  const lines = depth < MOST_DEPTH ? statementsOf((await state.text(path)).replaceAll("\\\n", " "), path) : [];
  const statements = lines.flatMap((line) => line.split("#", 1)[0] || []);
  spend(statements.length + 1);
  const stack: Rule[] = [];
  for (const line of statements) {
    const [kind = "", control = "", module = "", ...options] = line.match(/\[[^\][]*\]|\S+/g) ?? [];
    const isOfType = kind.replace(/^-/, "").toLowerCase() === type;
    if (kind === "@include" || (isOfType && /^(include|substack)$/i.test(control))) {
      stack.push(...(await stackOf(state, isOfType ? module : control, type, spend, depth + 1)));
    } else if (isOfType) {
      const pairs = (CONTROLS.get(control.toLowerCase()) ?? control.slice(1, -1)).split(/\s+/);
      const actions = new Map(pairs.map((pair) => pair.split("=", 2) as [string, string]));
      stack.push({ actions, options, module: nameOf(module), hasPath: module.includes("/") });
    }
  }
  return stack;
}

function succeeds(stack: readonly Rule[], answerOf: (rule: Rule) => Answer): boolean {
  let verdict: Answer = "ignore";
  let skipped = 0;
  for (const rule of stack) {
    if (skipped-- > 0) continue;
    const answer = answerOf(rule);
    const action = rule.actions.get(answer) ?? rule.actions.get("default") ?? "bad";
    if (action === "bad" || action === "die") verdict = "failure";
    else if ((action === "ok" || action === "done") && verdict !== "failure" && answer !== "ignore") verdict = answer;
    else if (action === "reset") verdict = "ignore";
    if (action === "die" || (action === "done" && verdict !== "failure")) break;
    skipped = Number(action) || 0;
  }
  return verdict === "success";
}
