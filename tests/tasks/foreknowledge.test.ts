import { expect, test } from "vitest";
import { unseenIn } from "../../src/check/foreknowledge.ts";

test.each([
  ["data", undefined],
  ["data1 data02", undefined],
  ["database", expect.stringContaining('uses "data"')],
  ["metadata1", expect.stringContaining('uses "data"')],
])("whether a step that prints %j has shown the word data", (stdout, flaw) => {
  const incident = { ticket: "Help.", drawn: new Set(["data"]), solutions: [] };
  const transcript = ["ls", "jq .data"].map((command) => ({ command, observation: { stdout, stderr: "" } }));
  const subject = { task: { incident: () => incident }, seed: 0, incident };
  expect(unseenIn(subject, { name: "mend" }, transcript)).toEqual(flaw);
});
