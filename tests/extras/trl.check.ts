import { expect, test } from "vitest";
import { REPAIR, useGym } from "../support/server.ts";
import { PACKAGE, run } from "./programs.ts";

const serve = useGym();

test("GRPOTrainer's advantages follow the verdicts", async () => {
  const env = { TEST_GYM: JSON.stringify({ url: (await serve()).url, repair: REPAIR }), HF_HUB_DISABLE_TELEMETRY: "1" };
  expect(await run(["python3", `${PACKAGE}/tests/with_trl.py`], env)).toMatch(/Ran 4 tests.*\n\nOK/);
});
