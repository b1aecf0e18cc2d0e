import { copyFileSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { eraseAfter, questionsAbout } from "../../src/check/hindsight.ts";
import { proveWorld } from "../../src/check/recorded.ts";
import { Episode } from "../../src/episode/episode.ts";
import { Gym } from "../../src/episode/gym.ts";
import { readAnswer } from "../../src/episode/read-answer.ts";
import { RecordedScenario } from "../../src/episode/recorded.ts";
import { answerFor, assess, rightAnswer } from "../../src/recorded/answer.ts";
import { runCommand } from "../../src/recorded/desk/command.ts";
import { DESK_TOOLS, Desk } from "../../src/recorded/desk/desk.ts";
import { read } from "../../src/recorded/desk/readers.ts";
import { sql } from "../../src/recorded/desk/sql.ts";
import { recordWorld } from "../../src/recorded/record.ts";
import { floorTo, HOUR, isoOf, MINUTE } from "../../src/recorded/time.ts";
import { openDatabase, openWorld, rowsOf, type World } from "../../src/recorded/world.ts";
import { type RecordedTask, tasksOf, worldsIn } from "../../src/recorded/worlds.ts";
import { startServer } from "../../src/server/server.ts";
import { Catalogue } from "../../src/tasks/catalogue/catalogue.ts";
import { nth } from "../../src/tasks/random.ts";
import { runCli } from "../support/cli.ts";
import { useMachines } from "../support/machine.ts";
import { mcpClient, textOf } from "../support/mcp.ts";
import { SANDBOX } from "../support/privileges.ts";
import { scratchDirectory } from "../support/scratch.ts";

// With three tasks, one lucky guess would lift a blind rule over its limit. A seed gives the same tasks on every host.
const SPEC = { seed: 59, hours: 4 };

const { gym: bare } = useMachines();
const directory = mkdtempSync(join(tmpdir(), "gym-worlds-"));
let [world, task, gym] = [] as unknown as [World, RecordedTask, Gym];

beforeAll(async () => {
  world = await recordWorld(bare().host, SPEC, directory);
  task = nth(
    tasksOf(world).filter(({ cut }) => !cut.dashboards_only && cut.causes.some(({ hash }) => hash)),
    0,
  );
  gym = await Gym.open({ sandbox: SANDBOX, recorded: tasksOf(world) });
});
afterAll(async () => {
  await gym?.close();
  rmSync(directory, { recursive: true, force: true });
});

function query<Row>(text: string, ...values: (string | number)[]): Row[] {
  const db = openDatabase(world.path);
  onTestFinished(() => db.close());
  return rowsOf(db, text, ...values);
}

/** The path of a copy of the world, with this done to it. */
function altered(statements: string): string {
  const path = join(scratchDirectory(), "copy.db");
  copyFileSync(world.path, path);
  const db = openDatabase(path, false);
  db.exec(statements);
  db.close();
  return path;
}

async function play(on = gym, id = task.info.id) {
  const episode = on.episode();
  onTestFinished(() => episode.close());
  const opening = (await episode.reset({ task: id, max_steps: 10_000 })).observation;
  const step = async (command: string, answer?: unknown) => (await episode.step({ command, answer })).observation;
  return { episode, opening, step };
}

describe("the commands", () => {
  const run = (line: string) => runCli(`${line} --worlds ${directory}`, directory);

  test("check proves every task, and record keeps a world that is there", async () => {
    expect(await run("check --suite recorded")).toMatchObject({
      status: 0,
      stdout: expect.stringContaining(`ok    world ${world.hash}: ${world.cuts.length} tasks`),
    });
    expect((await run(`record --seed ${SPEC.seed} --hours ${SPEC.hours}`)).stdout).toContain("kept");
  });

  test("eval and report run the suite", async () => {
    const out = join(scratchDirectory(), "run");
    const played = await run(`eval --split recorded-test --agent oracle --sandbox ${SANDBOX} --out ${out}`);
    expect(played.status, played.stderr).toBe(0);
    const result = readFileSync(join(out, `episodes/00000-${nth(tasksOf(world), 0).info.id}-s0/result.json`), "utf8");
    expect(JSON.parse(result)).toMatchObject({ score: 1, diagnosis: { outcome: "correct" } });
    expect(await runCli(`report ${out}`, directory)).toMatchObject({
      status: 0,
      stdout: expect.stringContaining("100"),
    });
  });
});

describe("worlds", () => {
  test("without one, a reset names the command, and nothing else is offered", async () => {
    for (const request of [{ suite: "recorded" }, { task: task.info.id }, { split: "recorded-train" }])
      await expect(bare().episode().reset(request)).rejects.toThrow("`rootgym record`");
    expect(bare().tasks.filter(({ id }) => id.startsWith("recorded"))).toEqual([]);
  });

  test("copies under any name give the same tasks, once", () => {
    const elsewhere = scratchDirectory();
    for (const name of ["a.db", "b.db"]) copyFileSync(world.path, join(elsewhere, name));
    const essence = ({ info, cut }: RecordedTask) => ({ info, cut });
    expect(worldsIn(elsewhere).flatMap(tasksOf).map(essence)).toEqual(tasksOf(world).map(essence));
  });

  test("a file that is none, or of a later format, is refused by name", () => {
    expect(() => openWorld(altered("PRAGMA user_version = 3"))).toThrow(/copy\.db .* has format 3/);
    expect(() => openWorld(altered("PRAGMA application_id = 0"))).toThrow("did not make it");
    const path = join(scratchDirectory(), "torn.db");
    writeFileSync(path, readFileSync(world.path).subarray(0, 9000));
    expect(() => openWorld(path)).toThrow(/torn\.db cannot be opened/);
  });

  test("one of format 1 opens, and every tool reads it", async () => {
    const path = join(scratchDirectory(), "old.db");
    const db = openDatabase(path, false);
    onTestFinished(() => db.close());
    db.exec(readFileSync(new URL("format-1.sql", import.meta.url), "utf8"));
    const { info, cut } = nth(tasksOf(openWorld(path)), 0);
    expect([info.id, assess(rightAnswer(cut), cut).score]).toEqual(["recorded-d58aefb118f6.00", 1]);
    expect([info.max_steps, task.info.max_steps]).toEqual([undefined, 100]);
    const { format } = openWorld(path);
    expect(readAnswer({ causes: [{ kind: "data", component: "redis" }] }, answerFor(format)).answer).toBeUndefined();
    const desk = new Desk(path, cut);
    for (const argv of questionsAbout(db, cut)) expect([0, 2]).toContain((await runCommand(desk, argv)).status);
    for (const tool of ["search_spans", "search_logs", "list_services", "list_alerts", "list_releases", "list_files"])
      expect((await desk.ask(tool)).rows, tool).toHaveLength(1);
  });

  test.each([
    ["DELETE FROM spans WHERE trace_id IN (SELECT trace_id FROM harms)", "left no"],
    ["UPDATE harms SET fault = fault + 100", "the ticket covers the faults"],
    ["UPDATE tasks SET json = json_set(json, '$.ticket', 'Help.')", "the ticket does not say"],
    ["UPDATE tasks SET json = json_set(json, '$.causes[0].start[1]', 2000000000000000)", "dated after the cut"],
    ["UPDATE tasks SET json = json_insert(json, '$.causes[#]', json -> '$.causes[0]')", "one change twice"],
    [
      "DELETE FROM commits WHERE at_us > (SELECT min(at_us) FROM commits); DELETE FROM logs WHERE service IN ('config', 'importer')",
      /no log line tells of|no commit to its service/,
    ],
    [
      `UPDATE harms SET is_located = 1; UPDATE spans SET attributes = json_remove(attributes, '$.bodies')`,
      "left no bodies",
    ],
    [
      "UPDATE harms SET is_located = 0; UPDATE tasks SET json = json_set(json, '$.dashboards_only', json('true'))",
      "neither a trace that locates it",
    ],
    [
      "UPDATE blocks SET end_us = -end_us; UPDATE tasks SET json = json_set(json, '$.dashboards_only', json('true'))",
      "does not end at the cut",
    ],
  ])("check catches %s", async (statement, problem) => {
    const spoiled = openWorld(altered(statement));
    expect(
      (
        await proveWorld(
          spoiled,
          tasksOf(spoiled).filter(({ info }) => info.id === task.info.id),
        )
      ).problems.join(),
    ).toMatch(problem);
  });
});

describe("the desk", () => {
  test("check questions every tool, and its questions would notice one that saw further", async () => {
    const cut = { ...task.cut, cut_us: world.opens_us + 150 * MINUTE, hides_releases: false };
    const path = altered("");
    const db = openDatabase(path, false);
    const questions = questionsAbout(db, cut);
    eraseAfter(db, cut.cut_us);
    db.close();
    const [blind, farSighted] = [new Desk(path, cut), new Desk(world.path, { ...cut, cut_us: world.closes_us })];
    const telling = new Set<unknown>();
    for (const argv of questions) {
      const [one, other] = [await runCommand(blind, argv), await runCommand(farSighted, argv)];
      if (one.stdout !== other.stdout) telling.add(argv[0]);
    }
    expect(new Set(questions.map(([tool]) => tool))).toEqual(new Set(DESK_TOOLS.map(({ name }) => name)));
    const sure = ["get_trace", "query_metric", "search_logs", "search_spans", "show_commit", "list_releases"];
    expect([...telling]).toEqual(expect.arrayContaining(sure));
  });

  test("a span or a minute that straddles the cut does not show", async () => {
    const roots =
      "SELECT trace_id, end_us FROM spans WHERE name = '/quote' AND parent_span_id IS NULL AND status = 'OK'";
    const { trace_id, end_us } = nth(query<{ trace_id: string; end_us: number }>(roots), 10);
    const desk = new Desk(world.path, { cut_us: end_us - 1, hides_releases: false });
    const { rows } = await desk.ask("get_trace", { trace_id });
    expect(rows).toHaveLength(query("SELECT 1 FROM spans WHERE trace_id = ? AND end_us < ?", trace_id, end_us).length);
    expect(rows.map(({ operation }) => operation)).not.toContain("/quote");
    const since = isoOf(floorTo(end_us - 1, MINUTE));
    expect((await desk.ask("query_metric", { metric: "requests", since })).rows).toEqual([]);
    expect((await desk.ask("search_logs", { contains: "/quote", limit: 1 })).rows[0]?.trace_id).not.toBe(trace_id);
  });

  test("hidden releases leave no version anywhere but among the commits", async () => {
    const desk = new Desk(world.path, { cut_us: world.closes_us, hides_releases: true });
    const versions = query<{ version: string }>("SELECT substr(hash, 1, 8) AS version FROM commits");
    const questions = [
      ["list_releases"],
      ["search_spans"],
      ["group_spans", "version"],
      ["search_logs", "--contains", "worker started"],
    ];
    for (const argv of questions) {
      const { stdout, status } = await runCommand(desk, [...argv, "--json"]);
      expect([
        status,
        versions.filter(({ version }) => stdout.includes(`"${version}"`) || stdout.includes(` ${version}`)),
      ]).toEqual([0, []]);
    }
    expect((await desk.ask("group_spans", { by: "version" })).note).toContain("no version");
  });

  test("start-up lines do not count releases, and a release holds several commits", () => {
    const count = (rows: string) => nth(query<{ count: number }>(`SELECT count(*) AS count FROM ${rows}`), 0).count;
    const releases = count(`releases WHERE at_us > ${world.opens_us}`);
    expect(count("logs WHERE body = 'worker started'")).toBeGreaterThan(3 * releases);
    expect(count("commits")).toBeGreaterThan(1.5 * releases);
  });

  test("only the few requests that are marked so have the items of a quote, or any inner body", () => {
    const traces = (condition: string) => query(`SELECT DISTINCT trace_id FROM spans WHERE ${condition}`).length;
    const isKept = "trace_id IN (SELECT trace_id FROM spans WHERE attributes ->> 'bodies' = 'kept')";
    const hasBody = `(attributes GLOB '*"app.tax"*' OR parent_span_id NOT NULL AND EXISTS (SELECT 1 FROM json_each(attributes)
      WHERE key GLOB 'arg.*' OR key GLOB 'app.*' OR key GLOB 'reply.*' OR key = 'db.result'))`;
    expect(traces(`${hasBody} AND NOT ${isKept}`)).toBe(0);
    expect(traces(`${hasBody} AND ${isKept}`)).toBeGreaterThan(50);
    expect(traces(isKept)).toBeLessThan(traces("1") / 25);
  });

  test("there are errors, retries and alerts before any fault, and logs from the stores", async () => {
    const { cut_us } = nth(query<{ cut_us: number }>("SELECT min(start_us) AS cut_us FROM faults"), 0);
    const desk = new Desk(world.path, { cut_us, hides_releases: false });
    for (const given of [
      { severity: "error" },
      { contains: "retrying" },
      { service: "postgres" },
      { service: "redis" },
    ])
      expect((await desk.ask("search_logs", given)).rows, JSON.stringify(given)).not.toEqual([]);
    expect((await desk.ask("list_alerts")).rows).not.toEqual([]);
  });

  test.each([
    ["search_spans --status ok", "search_spans --status error"],
    ["search_logs --service proxy", "search_logs --contains started"],
    ["query_metric requests", "query_metric duration_ms --by operation"],
    ["group_spans peer.service", "group_spans arg.country --mean-of app.tax"],
  ])("%s has the columns of %s", async (...lines) => {
    const desk = new Desk(world.path, task.cut);
    const [one, other] = await Promise.all(
      lines.map(async (line) => (await runCommand(desk, line.split(" "))).stdout.match(/^.*\t.*$/m)?.[0]),
    );
    expect([one, other]).toEqual([expect.any(String), one]);
  });

  test("pages join up, and counts agree with the records", async () => {
    const desk = new Desk(world.path, task.cut);
    const page = (limit: number, page: number) => desk.ask("search_spans", { limit, page });
    expect([...(await page(7, 1)).rows, ...(await page(7, 2)).rows]).toEqual((await page(14, 1)).rows);
    expect((await page(7, 1)).next_page).toBe(2);
    const { rows } = await desk.ask("query_metric", { metric: "requests", step_minutes: 1440 });
    const served = query("SELECT count(*) AS value FROM spans WHERE kind = 'SERVER' AND end_us < ?", task.cut.cut_us);
    expect(rows).toMatchObject(served);
  });

  test("words are never SQL, patterns or terminal codes", async () => {
    const path = altered("UPDATE logs SET body = char(27) || '[2J' || char(10) || 'forged'");
    const desk = new Desk(path, task.cut);
    for (const contains of ["%", "_x_", "' OR 1=1 --", "\\"])
      expect((await desk.ask("search_logs", { contains })).rows).toEqual([]);
    for (const by of ["a\"]'", "$", "\\", "\0", "\ud800"])
      expect((await desk.ask("group_spans", { by })).rows).toEqual([]);
    const { stdout } = await runCommand(desk, ["search_logs", "--limit", "1"]);
    expect(stdout).toContain("\\u{1b}[2J\\u{a}forged");
  });

  test.each([
    [["nothing"], "There are: overview"],
    [["search_logs", "--limit", "9999"], "limit"],
    [["search_logs", "--sinc", "x"], "sinc"],
    [["search_logs", "--since", "14:05"], "has no date"],
    [["search_logs", "--service"], "needs a value"],
    [["search_logs", "{"], "not JSON"],
    [["search_logs", '{"limit": {"valueOf": 1, "toString": 1}}'], "limit"],
  ])("%j is refused", async (argv, why) => {
    const printed = await runCommand(new Desk(world.path, task.cut), argv);
    expect(printed).toEqual({ status: 2, stdout: "", stderr: expect.stringContaining(why) });
  });

  test("a query that has no end is stopped", async () => {
    const endless = sql`WITH RECURSIVE n AS (SELECT 1 UNION ALL SELECT 1 FROM n WHERE in_time()) SELECT count(*) FROM n`;
    await expect(read(world.path, endless, 20)).rejects.toMatchObject({ code: "TOO_LARGE" });
  });
});

describe("an episode", () => {
  test("sends back an unclear time, pays for the file, and keeps the report", async () => {
    const { episode, opening, step } = await play();
    expect(opening).toMatchObject({ ticket: task.cut.ticket, system_prompt: expect.stringContaining("search_logs") });
    expect(JSON.parse((await step("desk overview --json")).stdout)).toEqual(
      await gym.deskOf(task.info.id)?.ask("overview"),
    );
    const found = await step(
      "find / -xdev \\( -name '*.db' -newer /etc/passwd -o -path '/srv/*' \\) -not -path '/var/cache/*'",
    );
    expect(found.stdout).toBe("");

    const key = rightAnswer(task.cut);
    const refused = await step("submit", { causes: [{ ...key.causes[0], start: "03/04/2025 10:00" }] });
    expect([refused.exit_code, refused.score, refused.stderr]).toEqual([
      2,
      undefined,
      expect.stringContaining("month first"),
    ]);
    await step(`echo '# It broke' >report.md; cat >answer.json <<'END'\n${JSON.stringify(key)}\nEND`);
    const last = await step("submit");
    expect(last).toMatchObject({ score: 1, solved: true, diagnosis: { answer: { report: "# It broke\n" } } });
    const shown = JSON.stringify([opening, await episode.state()]);
    expect(task.cut.causes.filter(({ signal }) => shown.includes(signal))).toEqual([]);
  });

  test("the desk is back after a kill and a reboot, and a wrecked machine is still scored", async () => {
    const { step } = await play();
    const isAnswered = async () => (await step("desk help")).stdout.includes("search_logs");
    expect(await isAnswered()).toBe(true);
    for (const blow of ["pkill -9 -f 'desk --relay'; while pgrep -rRS -f 'desk --relay'; do :; done", "reboot"]) {
      await step(blow);
      await expect.poll(isAnswered, { timeout: 100_000 }).toBe(true);
    }
    await step("pkill -9 -f 'desk --relay'; rm /usr/bin/python3* /usr/local/bin/desk; mkfifo report.md");
    await step("true");
    expect((await step("submit", rightAnswer(task.cut))).score).toBe(1);
  });

  test("a flood on one socket is held back in its machine, while another episode is served", async () => {
    const [flooder, neighbour] = [await play(), await play()];
    const relay = `#!/bin/sh
exec 2>/dev/null
yes '["list_services"]' | head -c 50M | tee /tmp/sent | nc -lU "$2" >/dev/null &
until grep -q "00010000.*$2" /proc/net/unix; do sleep 0.02; done`;
    await flooder.step(`cat >/usr/local/bin/desk <<'END'\n${relay}\nEND`);
    await flooder.step("reboot");
    const size = async (path: string) => Number((await flooder.step(`wc -c <${path}`)).stdout);
    await expect.poll(() => size("/tmp/sent"), { timeout: 100_000 }).toBeGreaterThan(1 << 16);
    expect((await neighbour.step("desk list_services")).stdout).toContain("mean_ms");
    expect(await size("/tmp/sent")).toBeLessThan(8 << 20);
  });

  test("with dashboards only there is no code, and Prometheus agrees with the spans up to the cut", async () => {
    const cut = { ...task.cut, cut_us: world.opens_us + 2 * HOUR, hides_releases: false, dashboards_only: true };
    const scenarios = new Catalogue([new RecordedScenario({ ...task, cut }, gym.sandbox)]);
    const episode = new Episode({ ...gym.rules, scenarios });
    onTestFinished(() => episode.close());
    const { observation } = await episode.reset({ task: task.info.id });
    const step = async (command: string) => (await episode.step({ command })).observation;
    expect(JSON.stringify(observation)).not.toMatch(/list_commits|query_metric/);
    expect((await step("desk list_commits; desk list_releases")).stderr.match(/there is no tool/g)).toHaveLength(2);
    expect((await step("cat promises.md")).stdout).toMatch(/What shoppers are promised.*# The coupon/s);

    const served = "SELECT count(*) AS count FROM spans WHERE kind = 'SERVER' AND end_us < ?";
    const { count } = nth(query<{ count: number }>(served, cut.cut_us), 0);
    const ask = async (words: string) => (await step(`promql ${words} | tail -n +2 | cut -f 3`)).stdout;
    expect(await ask("'sum(requests_total)'")).toBe(`${count}\n`);
    expect(await ask("'sum(max_over_time(requests_total[1y]))' --until 2026-01-01")).toBe(`${count}\n`);
    expect((await step("promql 'sum('")).stderr).toContain("parse error");
  });

  test("a world that cannot be read loses the episode, and is no score", async () => {
    const broken = openWorld(altered("DROP TABLE alerts"));
    const scenarios = new Catalogue([new RecordedScenario({ ...task, world: broken }, gym.sandbox)]);
    const episode = new Episode({ ...gym.rules, scenarios });
    onTestFinished(() => episode.close());
    await episode.reset({ task: task.info.id });
    await expect(episode.step({ command: "desk overview" })).rejects.toMatchObject({ code: "EPISODE_LOST" });
  });

  test("MCP offers the same tools", async () => {
    const server = await startServer({ gym, host: "127.0.0.1", port: 0, maxEpisodes: 2, log: () => {} });
    onTestFinished(() => server.close());
    const { client } = await mcpClient(`${server.url}/mcp?task=${task.info.id}`);
    const names = (await client.listTools()).tools.map(({ name }) => name);
    expect(names).toEqual(["bash", "submit", ...DESK_TOOLS.map(({ name }) => name)]);
    const call = async (name: string, given: Record<string, unknown>) =>
      textOf(await client.callTool({ name, arguments: given }));
    expect(await call("read_file", { path: "README.md" })).toContain("What shoppers are promised");
    expect(await call("search_logs", { contains: "'; echo pwned; '$(id)" })).toMatch(/stdout:\nNo rows\.$/);
  });
});
