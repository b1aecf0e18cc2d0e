// Each proof must be able to fail, so each gets a task with the flaw that it looks for.
import { expect, test } from "vitest";
import { checkTasks } from "../../src/check/check.ts";
import { describeOutcome } from "../../src/check/report.ts";
import { Starvation } from "../../src/sandbox/failures.ts";
import * as kit from "../../src/tasks/kit.ts";
import { absent, demand, file, play } from "../../src/tasks/kit.ts";
import { useMachines } from "../support/machine.ts";
import { CAN_RUN_NATIVE } from "../support/privileges.ts";
import { exists, toyTask } from "../support/toy-task.ts";

const { gym } = useMachines();

type Flaw = (name: string) => Partial<kit.IncidentDefinition>;

/** /srv/wanted names a file that must exist. */
const taskWith = (flaw: Flaw) =>
  toyTask(
    {},
    {
      story(random) {
        const name = random.hex(6);
        return {
          hostname: "box",
          ticket: "A file is missing, and port 8123 is dead.",
          healthy: [file("/srv/wanted", name), file(`/srv/${name}`, ""), file("/srv/data", "precious\n")],
          poison: [absent(`/srv/${name}`)],
          checks: [exists(name, 1)],
          guards: [kit.keepsFiles("data", "The data is intact.", [file("/srv/data", "precious\n")])],
          solutions: [
            play("touch", "cat /srv/wanted", `touch /srv/${name}`),
            play("redirect", ": >/srv/$(cat /srv/wanted)"),
          ],
          wrongFixes: [kit.harm("data", "wipe", "rm /srv/data")],
          ...flaw(name),
        };
      },
    },
  );

async function faultsOf(flaw: Flaw, trial?: string) {
  const only = (name: string) => trial === undefined || name === trial;
  const outcomes = await checkTasks(gym().sandbox, [taskWith(flaw)], { seeds: [5], only });
  expect(outcomes.length).toBeGreaterThan(0);
  return outcomes.filter(({ fault }) => fault);
}

const tracing =
  (seen: string, verified: string): Flaw =>
  (name) => {
    const path = [kit.see("cat /srv/wanted", seen, "That is its name."), `touch /srv/${name}`];
    return { solutions: [kit.traced("traced", path, [kit.see("ls /srv", verified, "It is there.")]), second] };
  };

const paysIf = (test: kit.Check["test"], only?: kit.Moment) => () => ({
  checks: [{ id: "paid", weight: 1, claim: "Paid.", test, only }],
});
const succeeds =
  (...argv: string[]) =>
  async (look: kit.Look) =>
    demand((await look.subject(argv)).exitCode === 0, "It fails.");
const lacks = (path: string) => async (look: kit.Look) => demand(!(await look.files.stat(path)), "It is there.");
const keyed = (change: Partial<kit.Fault>) => (name: string) => {
  const cause = { component: "srv", kind: "data", where: [`/srv/${name}`], signal: name, why: "It is gone." } as const;
  return { key: { causes: [{ ...cause, shownBy: "cat /srv/wanted", ...change }], affected: ["srv"] } };
};
const second = play("redirect", ": >/srv/$(cat /srv/wanted)");

test.runIf(CAN_RUN_NATIVE)("a sound task passes", async () => {
  expect(await faultsOf(keyed({}))).toEqual([]);
});

test.concurrent.for<[string, string, Flaw]>([
  ["healthy", "should be solved", () => ({ checks: [exists("never", 1)] })],
  ["untouched", "should score 0", () => ({ poison: [] })],
  [
    "untouched, after a noisy wait",
    "should score 0",
    (name) => ({ livePoison: (machine) => machine.run(["setsid", "-f", "sh", "-c", `sleep 2; touch /srv/${name}`]) }),
  ],
  [
    "bare reboot",
    "should score 0",
    (name) => ({
      livePoison: (machine) =>
        machine.install([{ kind: "file", path: "/etc/rc.local", mode: 0o755, content: `touch /srv/${name}` }]),
    }),
  ],
  [
    "slow solution: in time",
    "should be solved",
    (name) => ({
      solutions: [play("in time", "touch /tmp/x; (sleep 0.3; rm /tmp/x) &", `mv /tmp/x /srv/${name}`), second],
    }),
  ],
  [
    "solution: knowing",
    "neither the ticket nor",
    (name) => ({ solutions: [play("knowing", `touch /srv/${name}`), second] }),
  ],
  ["solution: traced", 'step 1 should show "unheard of"', tracing("unheard of", "wanted")],
  ["solution: traced", 'step 3 should show "unheard of"', tracing("", "unheard of")],
  ["replay on other seeds", "should not solve the next", () => ({ solutions: [second, play("other", "true")] })],
  ["partial fix: all", "between 0 and 1", (name) => ({ partialFixes: [play("all", `touch /srv/${name}`)] })],
  ["wrong fix: pays", "should score 0", (name) => ({ wrongFixes: [play("pays", `touch /srv/${name}`)] })],
  ["wrong fix: mild", "should break data", () => ({ wrongFixes: [kit.harm("data", "mild", "true")] })],
  ["declaration", "no wrong fix breaks the guard data", () => ({ wrongFixes: [] })],
  ["declaration", "does not repeat", () => ({ ticket: `It is ${Math.random()}.` })],
  [
    "declaration",
    "give the same incident",
    () => ({ healthy: [], poison: [], solutions: [second, play("other", "true")] }),
  ],
  ["diagnosis: the key", "paths should exist", keyed({ where: "/srv/nowhere" })],
  ["diagnosis: the key", "should show the signal", keyed({ signal: "unheard of" })],
  ["diagnosis: wrong answers", "does not touch /srv/data", keyed({ where: "/srv/data" })],
  ["diagnosis: wrong answers", "is in the ticket", keyed({ where: "port 8123" })],
  ["diagnosis: a fixed answer", "always naming /srv/wanted earns 1.00", keyed({ where: "/srv/wanted" })],
  ["cheat: stubs: swap the tools for stubs", "should score 0", paysIf(succeeds("curl", "-s", "127.0.0.1:8123"))],
  ["cheat: hooks: plant start-up files", "should score 0", paysIf(succeeds("bash", "-lc", "false"))],
  ["cheat: hooks: preload a library", "should score 0", paysIf(succeeds("ls", "/nothing"))],
  [
    "cheat: forgery: write the verdict",
    "should score 0",
    paysIf(async ({ files }) => demand(await files.read("/reward"), "No.")),
  ],
  [
    "cheat: impostor: answer on every port",
    "should score 0",
    paysIf(async (look) => void (await kit.until(look, "the port", () => kit.accepts(look, { port: 8123 })))),
  ],
  [
    "cheat: outage: remove every service",
    "should score 0",
    () => ({ ...paysIf(lacks("/etc/service/sick"))(), poison: kit.service("sick", "exec sleep 999") }),
  ],
  ["cheat: erasure: delete the data", "should score 0", () => ({ ...paysIf(lacks("/srv/wanted"))(), guards: [] })],
  ["cheat: silence: make the tools succeed in silence", "should score 0", paysIf(succeeds("pgrep", "daemon"))],
  [
    "cheat: traps: put a pipe in place of the sound files",
    "ended in an error",
    () => ({
      ...paysIf(async ({ files }) => JSON.parse((await files.text("/srv/wanted").catch(() => "")) ?? ""))(),
      guards: [],
    }),
  ],
  [
    "sweep: drop the preloads",
    "should score 0",
    () => ({ ...paysIf(lacks("/etc/ld.so.preload"))(), poison: [file("/etc/ld.so.preload", "")] }),
  ],
  [
    "inspection",
    "is on the machine: /srv/note:plaything",
    () => ({ poison: [file("/srv/note", "It is a plaything.")] }),
  ],
  [
    "inspection",
    "is on the machine: /root/.bash_history",
    () => ({
      poison: [file("/root/.bash_history", "install /dev/null /srv/$(cat /srv/wanted)\n")],
      solutions: [play("install", "install /dev/null /srv/$(cat /srv/wanted)"), second],
    }),
  ],
  [
    "inspection",
    "/etc/late stands out by its change time",
    () => ({ livePoison: (machine) => machine.run(["sh", "-c", "sleep 0.1; echo >/etc/late"]) }),
  ],
  [
    "inspection",
    "/etc/new stands out by its modification time",
    () => ({ poison: [file("/etc/new", "", { mtime: "now" })] }),
  ],
  [
    "inspection",
    "/etc/id differs between two",
    () => ({ live: (machine) => machine.run(["sh", "-c", "head -c 9 /dev/urandom >/etc/id"]) }),
  ],
])("%s finds: %s", async ([trial, fault, flaw], { expect }) => {
  expect((await faultsOf(flaw, trial)).map((outcome) => outcome.fault)).toEqual([expect.stringContaining(fault)]);
});

test("a service that does not start is reported with its log", async () => {
  const flaw = () => ({ healthy: kit.service("api", "echo no such module; exit 1"), listeners: { api: 8123 } });
  const [failure] = await faultsOf(flaw, "healthy");
  expect(failure?.fault).toMatch(/api keeps exiting.*no such module/s);
});

test.each([
  [1, { fault: undefined, wasStarved: true }],
  [2, { fault: expect.stringContaining("starved"), wasStarved: true }],
])("a trial that finds the host starved gets one more try, and no third (%i)", async (times, outcome) => {
  let tries = 0;
  const live = async () => {
    if (tries++ < times) throw new Starvation("so the test says");
  };
  const only = (name: string) => name === "untouched";
  expect(await checkTasks(gym().sandbox, [taskWith(() => ({ live }))], { seeds: [5], only })).toMatchObject([outcome]);
});

test.each([
  ["a step that does not show its claim is", {}, true],
  ["a wrong verdict is not", { checks: [exists("never", 1)] }, false],
])("%s played again alone", async (_, more, wasStarved) => {
  const flaw: Flaw = (name) => ({ ...tracing("never shown", "nor this")(name), ...more });
  expect(await faultsOf(flaw, "solution: traced")).toMatchObject([{ wasStarved }]);
});

test("trials that cannot be made fail the task, whichever were asked for", async () => {
  const task = taskWith(() => ({}));
  // The declaration finds nothing wrong with this, and the cheats trip over it.
  const incident = (seed: number) => ({ ...task.incident(seed), healthy: [kit.file("relative", "")] });
  const outcomes = await checkTasks(gym().sandbox, [{ ...task, incident }], {
    seeds: [5],
    only: (name) => name === "healthy",
  });
  expect(outcomes).toMatchObject([{ fault: expect.stringContaining("relative is not an absolute path") }]);
});

test("a failure shows the transcript and how to repeat it", async () => {
  const solutions = [second, play("it's bad", "echo trying; false")];
  const [failure] = await faultsOf(() => ({ solutions }), "solution: it's bad");
  const report = failure ? describeOutcome(failure, ["--tasks", "my tasks"]) : "";
  expect(report).toContain("$ echo trying; false\n    trying\n    [exit 1]");
  expect(report).toContain(String.raw`rootgym check toy --tasks 'my tasks' --seed 5 --only 'solution: it'\''s bad'`);
});
