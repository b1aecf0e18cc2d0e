import fc from "fast-check";
import { expect, test } from "vitest";
import { useMachines } from "../support/machine.ts";
import { seeded, textOf } from "../support/properties.ts";

const machines = useMachines();

const SYNTAX = [
  "'",
  '"',
  "\\",
  "\\x4",
  "$'",
  "$(id)",
  "`",
  "${",
  "!!",
  "\n",
  "\r",
  "\x01",
  "\x7f",
  "%s",
  "<step3>",
  "é",
];
const text = textOf([...SYNTAX, "\ndeclare -x PS1=", " ", "#"]).filter((each) => !each.includes("\0"));
const singleQuoted = (word: string) => `'${word.replaceAll("'", `'\\''`)}'`;

test("bash gets a command byte for byte", async () => {
  const { run } = await machines.start();
  const holds = async (word: string) => {
    expect(await run(`printf %s ${singleQuoted(word)}`)).toMatchObject({ stdout: word, stderr: "", exitCode: 0 });
  };
  await fc.assert(fc.asyncProperty(text, holds), seeded(400));
});

test("a new shell gets the last one's variables, functions, aliases and directory byte for byte", async () => {
  const { run, out } = await machines.start();
  const holds = async (word: string) => {
    const quoted = singleQuoted(word);
    const directory = `/tmp/d${word.replaceAll("/", "")}`;
    await run(`one=${quoted}; many=(${quoted}); say() { printf %s ${quoted}; }; alias named=${quoted}
mkdir -p ${singleQuoted(directory)}; cd ${singleQuoted(directory)}`);
    await run("exit");
    const restored = await out(`printf '%s\\0' "$one" "\${many[0]}" "\${BASH_ALIASES[named]}" "$PWD"; say`);
    expect(restored.split("\0")).toEqual([word, word, word, directory, word]);
  };
  await fc.assert(fc.asyncProperty(text, holds), seeded(60));
});

test("no text, however ill-formed as a command, costs the next step its shell", async () => {
  const { run, out } = await machines.start();
  await run("kept=yes");
  const holds = async (word: string) => {
    await run(`: ${word}`);
    expect(await out('echo "<$kept>"')).toContain("<yes>\n");
  };
  await fc.assert(fc.asyncProperty(text, holds), seeded(100));
});
