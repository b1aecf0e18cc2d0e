import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { encodeFrames, FrameType } from "../../src/sandbox/launcher/stream/frame.ts";
import { counted, encodeMessage } from "../../src/sandbox/launcher/stream/message.ts";
import { scratchDirectory } from "../support/scratch.ts";
import { run } from "./programs.ts";

const INIT = fileURLToPath(new URL("../../src/sandbox/init", import.meta.url));
const TARGET = fileURLToPath(new URL("fuzz/stream.c", import.meta.url));
const RUNS = 5_000_000;

const SAMPLES = [
  ["script", "<step1>", "echo hello"],
  ["numbers", 0, -1, 65536],
  ["lists", ...counted(["bash", "-i"]), ...counted([])],
];

test("no stream makes the C parsers read out of bounds or take a frame early", async () => {
  const [work, corpus] = [scratchDirectory(), scratchDirectory()];
  for (const [at, fields] of SAMPLES.entries()) {
    const data = { type: FrameType.data, channel: 1, payload: encodeMessage(fields) };
    const frames = [{ type: FrameType.open, channel: 1 }, data, { type: FrameType.close, channel: 1 }];
    writeFileSync(join(corpus, String(at)), encodeFrames(frames));
  }
  const fuzzer = join(work, "fuzzer");
  const sanitizers = ["-fsanitize=fuzzer,address,undefined", "-fno-sanitize-recover=all"];
  const sources = [TARGET, join(INIT, "frame.c"), join(INIT, "message.c")];
  await run(["clang", "-O1", "-g", "-Wall", "-Wextra", "-Werror", ...sanitizers, "-I", INIT, ...sources, "-o", fuzzer]);

  const limits = [`-runs=${RUNS}`, "-max_len=70000", "-seed=1", `-artifact_prefix=${work}/`];
  // The real program exits where it refuses a message, so what it holds then is no leak.
  const output = await run([fuzzer, ...limits, corpus], { ASAN_OPTIONS: "detect_leaks=0" });
  console.log(output.split("\n").slice(-12).join("\n"));
  expect(output).toContain(`Done ${RUNS} runs`);
});
