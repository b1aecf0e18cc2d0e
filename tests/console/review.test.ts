import fc from "fast-check";
import { expect, test } from "vitest";
import { oracleAgent } from "../../src/inference/baselines.ts";
import type { FileChanges } from "../../src/protocol/console.ts";
import { MOST_CHANGES } from "../../src/server/console/limits.ts";
import { catalogueOf } from "../../src/tasks/catalogue/catalogue.ts";
import { diffLines, hunksOf } from "../../src/web/review/diff.ts";
import { seeded } from "../support/properties.ts";
import { useGym } from "../support/server.ts";
import { toyTask } from "../support/toy-task.ts";
import { replayer } from "./pages.ts";

const tasks = catalogueOf([toyTask()]);
const serve = useGym({ tasks });

const inSrv = ({ files }: FileChanges) => files.filter(({ path }) => path.startsWith("/srv/"));

test("a replay tells what each step did to the files, whatever the machine's own tools and times say", async () => {
  const ask = await replayer(await serve());
  await ask("reset", { task: "toy" });
  const changesOf = async (command: string) => inSrv((await ask("step", { command })).changes);

  expect(await changesOf("cat /srv/data")).toEqual([]);
  const first =
    "rm /usr/bin/{cat,stat,find}; cd /srv; echo more >>data; ln -s /proc/1/environ a; mkfifo b; printf '\\0' >c";
  expect(await changesOf(first)).toMatchObject([
    { path: "/srv/a", after: { type: "link", text: "/proc/1/environ" } },
    { path: "/srv/b", after: { type: "other" } },
    { path: "/srv/c", after: { size: 1 } },
    { path: "/srv/data", before: { text: "precious\n" }, after: { text: "precious\nmore\n" } },
  ]);
  expect(await changesOf("rm a; chmod 600 data; touch -d 2001-01-01 data")).toMatchObject([
    { path: "/srv/a", before: { type: "link" } },
    { path: "/srv/data", before: { mode: 0o644 }, after: { mode: 0o600 } },
  ]);
  await changesOf("printf P 1<>data; touch -d 2001-01-01 data");
  expect(await changesOf("submit")).toMatchObject([{ path: "/srv/data", after: { text: "Precious\nmore\n" } }]);
});

test("a flood of files is cut off, says so, and hides neither its neighbours nor makes them look removed", async () => {
  const ask = await replayer(await serve());
  await ask("reset", { task: "toy" });
  const some = (await ask("step", { command: "mkdir /srv/many; touch /srv/many/{1..150}" })).changes;
  expect([some.files.length, some.gap]).toEqual([MOST_CHANGES, expect.stringMatching(/^\d+ more paths changed/)]);
  const flood = (await ask("step", { command: "touch /srv/many/{1..6000} /srv/a" })).changes;
  expect(flood.gap).toBe("Not all of /srv/many could be read.");
  expect(inSrv(flood).map(({ path }) => path)).toEqual(["/srv/a"]);
});

test("a solution is served only with spoilers", async () => {
  const [secretive, open] = [
    await replayer(await serve()),
    await replayer(await serve({ oracle: oracleAgent(tasks) })),
  ];
  await expect(open("solution")).rejects.toThrow(/Reset first/);
  await Promise.all([secretive("reset", { task: "toy" }), open("reset", { task: "toy" })]);
  await expect(secretive("solution")).rejects.toThrow(/^FORBIDDEN.*--spoilers/);
  expect(await open("solution")).toEqual([{ command: "touch /srv/{a,b,c}" }]);
});

test("a diff holds both texts, and marks no more lines than it must", () => {
  const text = fc.string({ unit: fc.constantFrom("a", "b", "\n", "c\n"), maxLength: 40 });
  const holdsBoth = fc.property(text, text, (was, is) => {
    const without = (sign: string) => diffLines(was, is).flatMap((line) => (line.sign === sign ? [] : line.text));
    expect([without("+").join(""), without("-").join("")]).toEqual([was, is]);
  });
  fc.assert(holdsBoth, seeded(200));
  const lines = [..."abcdefghijklmnop"].join("\n");
  const hunks = hunksOf(diffLines(lines, lines.replace("b", "B").replace("o\n", "")));
  expect(hunks.map((hunk) => hunk.map(({ sign, text }) => sign + text.trim()).join(""))).toEqual([
    " a-b+B c d e",
    " l m n-o p",
  ]);
});
