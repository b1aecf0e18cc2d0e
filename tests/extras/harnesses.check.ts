import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { TASKS } from "../../src/tasks/catalogue/built-in.ts";
import { calls, says, startEndpoint } from "../support/endpoint.ts";
import { scratchDirectory } from "../support/scratch.ts";
import { useGym } from "../support/server.ts";
import { PACKAGE, run } from "./programs.ts";

const serve = useGym();
const SEED = 7;
const CASES = ["ssh-strictmodes", "site-2"].flatMap((task) => [
  { task, commands: [...TASKS.get(task).incident(SEED).solutions[0].commands, "reboot"], score: 1 },
  { task, commands: ["uptime"], score: 0 },
]);

const found = (folder: string, name: string): string[] =>
  readdirSync(folder, { recursive: true, encoding: "utf8" })
    .filter((path) => path.endsWith(name))
    .map((path) => readFileSync(join(folder, path), "utf8"));

describe("harbor run, with terminus-2", () => {
  const types = (...keys: string[]) => {
    const commands = keys.map((keystrokes) => ({ keystrokes, duration: 0 }));
    return says(JSON.stringify({ analysis: "", plan: "", commands, task_complete: keys.length === 0 }));
  };

  async function play(task: string, ...answers: ReturnType<typeof types>[]) {
    const [{ url }, folder, endpoint] = [await serve(), scratchDirectory(), await startEndpoint(...answers, types())];
    const env = {
      ROOTGYM_URL: url,
      OPENAI_API_KEY: "none",
      LITELLM_LOCAL_MODEL_COST_MAP: "True",
      HARBOR_TELEMETRY: "0",
    };
    await run(["rootgym-harbor", task, "--seed", String(SEED), "--out", `${folder}/tasks`], env);
    const printed = await run(
      [
        ...["harbor", "run", "--path", `${folder}/tasks`, "--jobs-dir", `${folder}/jobs`],
        ...["--env", "rootgym.harbor:Environment", "--verifier", "rootgym.harbor:Verifier"],
        ...["--agent", "terminus-2", "--model", "openai/scripted", "--ak", `api_base=${endpoint.url}`],
      ],
      env,
    );
    const trial = found(`${folder}/jobs`, "result.json")
      .map((text) => JSON.parse(text))
      .find((result) => result.trial_name);
    expect(trial?.exception_info, printed).toBeNull();
    const screens = endpoint.requests.map(({ body }) => body.messages.at(-1)?.content).join("\n");
    return { reward: trial.verifier_result.rewards.reward, screens, folder };
  }

  test.each(CASES)("gives $score on $task", async ({ task, commands, score }) => {
    const { reward, screens } = await play(task, ...commands.map((command) => types(`${command}\n`)));
    expect(reward).toBe(score);
    // Harbor's own calls took no step.
    const left = [...screens.matchAll(/steps left: (\d+)/g)].map(([, count]) => Number(count));
    const most = TASKS.get(task).info.max_steps ?? 30;
    expect([Math.max(...left), Math.min(...left)]).toEqual([most, most - commands.length]);
  });

  test("takes a command that is typed in pieces, or pasted, as one step, and an answer with submit", async () => {
    const { reward, screens, folder } = await play(
      "ssh-strictmodes.false-alarm",
      types("rm -rf /etc", "C-c", "tr a-z A-Z <<EOF\n", "it's typed\n", "EOF", "Enter"),
      types(`echo ${"x".repeat(70_000)} >/tmp/long; wc -c </tmp/long\n`),
      types("submit no fault\n"),
    );
    expect(screens).toContain("IT'S TYPED\n[steps left: 29]");
    expect(screens).toContain("70001\n[steps left: 28]");
    expect(reward).toBe(1);
    expect(found(folder, "recording.cast").join()).toContain("IT'S TYPED");
  });
});

describe("inspect eval", () => {
  async function play(task: string, commands: string[], ...flags: string[]) {
    const endpoint = await startEndpoint(...[...commands, "submit"].map((command) => calls(command)));
    const [{ url }, folder] = [await serve(), scratchDirectory()];
    const printed = await run(
      [
        ...["inspect", "eval", "rootgym/incidents", "-T", `tasks=${task}`, "-T", `seed=${SEED}`, ...flags],
        ...["--model", "openai-api/local/scripted", "--log-dir", folder, "--log-format", "json", "--display", "plain"],
      ],
      { ROOTGYM_URL: url, LOCAL_BASE_URL: endpoint.url, LOCAL_API_KEY: "none" },
    );
    const log = found(folder, ".json")
      .map((text) => JSON.parse(text))
      .find(({ samples }) => samples);
    expect(log?.status, printed).toBe("success");
    return { value: log.samples[0].scores.verdict.value, requests: endpoint.requests };
  }

  test.each(CASES)("gives $score on $task", async ({ task, commands, score }) => {
    const { value, requests } = await play(task, commands);
    expect(value).toBe(score);
    expect(requests[0].body.messages[1].content).toContain(TASKS.get(task).incident(SEED).ticket.slice(0, 40));
    expect(requests[1].body.messages.at(-1).content).toContain(
      `steps left: ${(TASKS.get(task).info.max_steps ?? 30) - 1}`,
    );
  });

  test("lets Inspect's own bash tool, and its files, work on the sandbox", async () => {
    const solver = `${PACKAGE}/tests/with_inspect.py`;
    expect((await play(CASES[0].task, CASES[0].commands, "--solver", solver)).value).toBe(1);
  });
});
