import { randomUUID } from "node:crypto";
import { fileURLToPath } from "node:url";
import { beforeAll, describe, expect, test } from "vitest";
import { Token } from "../../src/server/access/token.ts";
import { type Python, pythonWith } from "../support/python.ts";
import { INCIDENT, REPAIR, useGym } from "../support/server.ts";

const CLIENT = fileURLToPath(new URL("openenv_client.py", import.meta.url));

const SECRET = randomUUID();

const serve = useGym();

describe.each(["openenv", "openenv-core==0.3.0"])("%s", (requirement) => {
  let python: Python;
  beforeAll(async () => {
    python = await pythonWith(requirement);
  });

  let reports: Promise<Record<string, unknown>> | undefined;
  /** Every scenario is played through the token's path prefix. */
  async function play(scenario: string): Promise<unknown> {
    reports ??= serve({ maxEpisodes: 1, token: new Token(SECRET) })
      .then(({ url }) => python(CLIENT, url, SECRET, JSON.stringify(INCIDENT), JSON.stringify(REPAIR)))
      .then(JSON.parse);
    return (await reports)[scenario];
  }

  test("its client solves an episode and reads the score's breakdown", async () => {
    const passedCheck = {
      id: expect.any(String),
      weight: expect.any(Number),
      passed: true,
      detail: expect.any(String),
    };
    expect(await play("solve")).toMatchObject({
      first: { reward: null, done: false, observation: { ticket: expect.stringMatching(/\w/) } },
      mistake: expect.stringMatching(/command: .*"cmd".*VALIDATION_ERROR/),
      last: {
        reward: 1,
        done: true,
        observation: { score: 1, solved: true, harm: false, checks: expect.arrayContaining([passedCheck]) },
      },
      state: { episode_id: "e1", task_name: INCIDENT.task, step_count: REPAIR.length + 1, done: true },
    });
  });

  test("its MCP client solves an episode, and only the trainer learns the score", async () => {
    expect(await play("solve_with_tools")).toEqual({
      tools: ["bash", "submit"],
      greeting: expect.stringContaining("42"),
      mistake: expect.stringContaining('there is no tool "reset"'),
      farewell: "Submitted. The episode is over.",
      reward: 1,
      done: true,
    });
  });

  test("its client can read why a full server refused it, and can try again", async () => {
    expect(await play("crowd")).toMatchObject({
      refused: expect.stringMatching(/at capacity: 1 of 1.*CAPACITY_REACHED/),
      retried: { observation: { step: 0 } },
    });
  });

  test("its client gets an error, not a score, after reconnecting", async () => {
    expect(await play("reconnect")).toEqual({
      refused: expect.stringMatching(/Reset first.*EXECUTION_ERROR/),
    });
  });

  test("its MCP client keeps the token's prefix when it posts to /mcp", async () => {
    expect(await play("post_tools")).toEqual({ greeting: expect.stringContaining("42") });
  });

  test("its client is turned away without the token, and its launcher's health check is not", async () => {
    expect(await play("knock")).toEqual({
      bare: expect.stringContaining("HTTP 401"),
      wrong: expect.stringContaining("HTTP 401"),
      bearer: requirement === "openenv" ? { step_count: 0 } : "it takes no headers",
    });
  });

  test("`openenv validate --url` passes", async () => {
    const url = `${(await serve({ token: new Token(SECRET) })).url}/t/${SECRET}`;
    const report = JSON.parse(await python("-m", "openenv.cli", "validate", "--url", url, "--json"));
    expect(report).toMatchObject({ passed: true, standard_profile: "openenv-http/1.x", mode: "simulation" });
  });
});
