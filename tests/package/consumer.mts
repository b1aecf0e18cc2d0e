// A user's program. The test compiles it against the installed package, and runs it with a server's URL.
import { Catalogue, type Env, Episode, Gym, GymError, TASKS } from "rootgym";
import { RemoteGym } from "rootgym/client";
import { absent, defineTask, demand, file, keepsFiles, play } from "rootgym/kit";

const DATA = file("/srv/data", "precious\n");

const ownTask = defineTask({
  id: "own",
  version: 1,
  suites: ["gauntlet"],
  title: "A flag is missing",
  difficulty: "easy",
  story: (random) => ({
    hostname: `own-${random.hex(4)}`,
    ticket: "/srv/flag is missing.",
    healthy: [DATA, file("/srv/flag", "")],
    poison: [absent("/srv/flag")],
    checks: [
      {
        id: "flag",
        weight: 1,
        claim: "The flag is there.",
        test: async ({ files }) => demand(await files.read("/srv/flag"), "It is missing."),
      },
    ],
    guards: [keepsFiles("data", "The data is intact.", [DATA])],
    solutions: [play("touch", "touch /srv/flag"), play("redirect", ": >/srv/flag")],
    wrongFixes: [],
  }),
});

async function score(env: Env, task: string, commands: readonly string[]): Promise<number | undefined> {
  await env.reset({ task, seed: 7 });
  for (const command of commands) await env.step({ command });
  return (await env.step({ command: "submit" })).observation.score;
}

const gym = await Gym.open({ tasks: new Catalogue([ownTask]) });
const episode = gym.episode();
const local = { isEpisode: episode instanceof Episode, score: await score(episode, "own", ["touch /srv/flag"]) };
await gym.close();

const server = await RemoteGym.open(process.argv[2] ?? "");
const env = server.episode();
// @ts-expect-error: the types are real, so they know that an action has no such key.
const refusal: unknown = await env.step({ cmd: "ls" }).catch((error: unknown) => error);
const { commands } = TASKS.get("ssh-strictmodes").incident(7).solutions[0];
const remote = { isGymError: refusal instanceof GymError, score: await score(env, "ssh-strictmodes", commands) };
await server.close();

console.log(JSON.stringify({ local, remote }));
