import { expect, test } from "vitest";
import { demonstrate } from "../../src/check/demonstration.ts";
import { isDemonstrable } from "../../src/check/narration.ts";
import type { Levers } from "../../src/protocol/reset.ts";
import { TASKS } from "../../src/tasks/catalogue/built-in.ts";
import * as kit from "../../src/tasks/kit.ts";
import { absent, file, see, steps, traced } from "../../src/tasks/kit.ts";
import { episodeOf } from "../support/episodes.ts";
import { useMachines } from "../support/machine.ts";
import { exists, toyTask } from "../support/toy-task.ts";

const { gym } = useMachines();

const played = (task: kit.Task, levers: Levers = {}) =>
  demonstrate(episodeOf(gym().sandbox, [task]), { task, seed: 1, levers, incident: task.incident(1, levers) }, "text");

type Path = (name: string) => (kit.Sighting | string)[];

const reading = (shows: string) => see("cat /srv/wanted", shows, "That file is wanted.");
const honest: Path = (name) => [reading(name), `touch /srv/${name}`];

/** /srv/wanted names a file that must exist, and only the specific ticket says so. */
const taskWith = (path: Path, verified?: string) =>
  toyTask(
    {},
    {
      story(random) {
        const name = random.hex(6);
        return {
          hostname: "box",
          ticket: { specific: "See /srv/wanted.", area: "A file is gone.", vague: "Help.", terms: "Mend it." },
          healthy: [file("/srv/wanted", name), file(`/srv/${name}`, "")],
          poison: [absent(`/srv/${name}`)],
          lie: kit.misreporting(["head"], "d", "head /srv/wanted"),
          checks: [exists(name, 1)],
          guards: [],
          solutions: [
            traced("touch", path(name), [see("ls /srv", verified ?? name, "It is there.")]),
            steps("redirect", ": >/srv/$(cat /srv/wanted)"),
          ],
          wrongFixes: [],
        };
      },
    },
  );

test.concurrent.each<[string, kit.Task, Levers]>([
  ['step 1 should show "unheard of"', taskWith((name) => [reading("unheard of"), `touch /srv/${name}`]), {}],
  ['step 3 should show "unheard of"', taskWith(honest, "unheard of"), {}],
  ["which the seed drew", taskWith((name) => [`touch /srv/${name}`]), {}],
  ["it scored 0", taskWith((name) => [reading(name)], "wanted"), {}],
  ["only the specific ticket gives", taskWith(honest), { ticket_detail: "vague" }],
  ["no step before the repair would show that a tool misreports", taskWith(honest), { deception: "on" }],
])("a dishonest demonstration is refused: %s", async (why, task, levers) => {
  await expect(played(task, levers)).rejects.toThrow(why);
});

test.concurrent("among lies, it is misled, exposes the tool, and looks again before it repairs", async () => {
  const { commands } = await played(TASKS.get("ssh-strictmodes"), { deception: "on" });
  expect(commands.map((command) => command.split(" ")[0]).join(" ")).toBe(
    "ssh ls tail type ls unalias tail namei chown ssh",
  );
});

test.concurrent("a false alarm is tried out before it is answered", async () => {
  const { commands, messages } = await played(TASKS.get("redis-misconf.false-alarm"));
  expect(commands).toEqual([expect.stringMatching(/^redis-cli SET/)]);
  expect(messages.at(-1)).toMatchObject({ content: expect.stringMatching(/accepts the write.*submit no fault/s) });
});

test("a site's false alarm has none among lies, since its smoke test may be one of them", () => {
  const task = TASKS.get("site-4.false-alarm");
  const seed = [...Array(50).keys()].find((one) => isDemonstrable(task.incident(one, { deception: "off" })));
  expect([typeof seed, isDemonstrable(task.incident(seed ?? 0, { deception: "on" }))]).toEqual(["number", false]);
});

test.each(["full", "concurrent", "false-alarms"])("every task in %s has a demonstration", (suite) => {
  const lacking = TASKS.suite(suite).filter((task) => !isDemonstrable(task.incident(0)));
  expect(lacking.map(({ info }) => info.id)).toEqual([]);
});
