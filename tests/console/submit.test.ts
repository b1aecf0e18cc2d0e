import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { MOST_MARK_BYTES, SubmitScanner } from "../../src/episode/terminal/submit-scanner.ts";
import { surveyOf } from "../../src/graders/diagnosis/key.ts";
import { answerOf, isSubmit } from "../../src/protocol/step.ts";
import { SUBMIT_MARK } from "../../src/sandbox/submit-mark.ts";
import { keyOf, quote, rightAnswerTo } from "../support/answers.ts";
import { seeded } from "../support/properties.ts";
import { Http, INCIDENT, REPAIR, useGym } from "../support/server.ts";
import { Player } from "./pages.ts";

const serve = useGym();
const DIAGNOSE = { stages: ["diagnosis"] };
const FALSE_ALARM = { task: `${INCIDENT.task}.false-alarm` };
const RIGHT = JSON.stringify({ ...rightAnswerTo(INCIDENT), explanation: "It's the mode, café." });

describe("the same line earns the same at a terminal and over the wire", () => {
  test.each([
    ["JSON in quotes", DIAGNOSE, `submit ${quote(RIGHT)}`, 1],
    ["bare JSON", DIAGNOSE, `submit ${RIGHT}`, 1],
    ["an abstention", DIAGNOSE, 'submit "not enough evidence"', 0],
    ["No fault", FALSE_ALARM, "submit No fault", 1],
    ["no-fault", FALSE_ALARM, "submit no-fault", 1],
    ["no word of a false alarm", FALSE_ALARM, "submit", 0],
  ])("%s", async (_name, options, line, score) => {
    const server = await serve();
    const [player, http] = [await Player.playing(server, options), new Http(server)];
    player.type(`${line}\r`);
    await http.reset(options);
    for (const command of surveyOf(keyOf(INCIDENT))) await http.step(command);
    const { observation } = await http.step(line);
    expect(observation.score).toBe(score);
    await player.stands({ phase: "graded", verdict: { score, reasoning: observation.reasoning } });
  });
});

test("no slip ends an episode, or the shell", async () => {
  const player = await Player.playing(await serve(), { stages: ["diagnosis", "mitigation"] });
  const answers = async (keys: string, reply: RegExp): Promise<void> => {
    player.type(keys);
    await player.sees(new RegExp(`${reply.source}[\\s\\S]*# `));
  };
  await answers("kept=$((6 * 7)); submit --help\r", /Not submitted. Usage/);
  await answers("echo '{' >answer.json; submit\r", /Not submitted.*not JSON/);
  await answers("submit\r", /Not submitted.*not JSON/);
  await answers(`submit ${quote(RIGHT)}\r`, /locked/);
  await player.stands({ phase: "playing", isLocked: true });
  await answers(`submit ${quote(RIGHT)}; echo $kept\r`, /No diagnosis is due[\s\S]*42/);
  for (const keys of ["\x04", "exit\r", "set -e; false\r"]) await answers(keys, /nothing is handed in/);
  for (const command of REPAIR) await answers(`{ ${command}; } </dev/null; echo end$((1 + 1))\r`, /end2/);
  player.type("submit\r");
  await player.stands({ phase: "graded", verdict: { score: 1 } });
  expect(JSON.stringify(player.events)).not.toContain("1000000 steps");
});

test("submit works with a stopped job and after sudo -i, and leaves nothing for the grader to find", async () => {
  const player = await Player.playing(await serve(), FALSE_ALARM);
  player.type("sh -c 'kill -STOP $$'\r");
  await player.sees(/Stopped[\s\S]*# /);
  player.type("sudo -i\r");
  await player.sees(/sudo -i[\s\S]*# /);
  player.type("type submit; submit no fault\r");
  await player.stands({ phase: "graded", verdict: { score: 1 } });
});

test("a machine on which no shell stays up waits for its person", async () => {
  const player = await Player.playing(await serve());
  player.type("echo exit >>.profile; exit\r");
  await player.sees(/No shell stays up/);
  expect(player.standing?.phase).toBe("playing");
  player.type("submit\r");
  await player.stands({ phase: "graded" });
});

test("a lying less still pages, and still lies", async () => {
  const player = await Player.playing(await serve(), { deception: "on" });
  player.type("type less; { echo hidden error; seq 1001 1999; } >/tmp/a.log; clear; less /tmp/a.log\r");
  await player.sees(/libexec/);
  const [page] = (await player.sees(/[\s\S]*1023[\s\S]*:/)) ?? [];
  expect(page).not.toMatch(/hidden error|1999/);
  player.type("G");
  await player.sees(/1999/);
});

test("single quotes hold an answer only if they are the whole of one shell word", () => {
  const roundTrips = fc.property(fc.dictionary(fc.string(), fc.string()), (answer) => {
    const json = JSON.stringify(answer);
    expect(answerOf({ command: `submit ${quote(json)}` })).toBe(json);
  });
  fc.assert(roundTrips, seeded(200));
  expect(["submit '{}'; echo 'x'", "submit 'now'", "submit '{", "submit --help"].filter(isSubmit)).toEqual([]);
});

test("submits are found wherever the output is cut, all other bytes pass, and a mark has a limit", () => {
  const { start, between, end } = SUBMIT_MARK;
  const scanned = (chunks: Buffer[]): string => {
    const scanner = new SubmitScanner();
    const pieces = chunks.flatMap((chunk) => [...scanner.take(chunk)]);
    return pieces.map((piece) => (typeof piece === "string" ? `<${piece}>` : piece.toString("latin1"))).join("");
  };
  const output = Buffer.from(
    `a\x1b]0;title\x07\x1b${start}né${between}${end}b${start}${between}  7  submit {}\r\n${end}c`,
  );
  for (let size = 1; size <= output.length; size++) {
    const chunks = Array.from({ length: output.length }, (_, at) => output.subarray(at * size, (at + 1) * size));
    expect(scanned(chunks)).toBe("a\x1b]0;title\x07\x1b<submit né>b<submit>c");
  }
  const endless = [Buffer.from(start), Buffer.alloc(MOST_MARK_BYTES + 1, "x"), Buffer.from("later")];
  expect(scanned(endless)).toMatch(/^Not submitted.*\r\nlater$/);
});
