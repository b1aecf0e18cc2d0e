import { expect, test } from "vitest";
import { siteOf } from "../../src/protocol/site-id.ts";
import { TASKS } from "../../src/tasks/catalogue/built-in.ts";

test("the id of every built-in task gives its level, and whether it is held out", () => {
  for (const { info } of TASKS.all) {
    const isHeldOut = info.suites.includes("site-held-out");
    expect(siteOf(info.id), info.id).toEqual(info.level && { level: info.level, isHeldOut });
  }
  expect(["site-12", "site-1-mine", "my-site-1"].map(siteOf)).toEqual([undefined, undefined, undefined]);
});
