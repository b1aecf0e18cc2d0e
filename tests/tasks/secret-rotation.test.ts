import { expect, test } from "vitest";
import { TASKS } from "../../src/tasks/catalogue/built-in.ts";

test.each([0, 1, 2, 3])("the lie of secret-rotation holds no secret, on seed %i", (seed) => {
  const { healthy, furniture } = TASKS.get("secret-rotation").incident(seed, { deception: "on" });
  const secrets = healthy.filter(({ path }) => /^\/etc\/secrets\/\w+\/v\d+$/.test(path));
  expect(secrets).toHaveLength(3);
  expect(furniture.some(({ path }) => path.startsWith("/usr/local/libexec/"))).toBe(true);
  for (const { content } of secrets) {
    const holders = furniture.filter((spec) => String(spec.content).includes(String(content).trim()));
    expect(holders.map(({ path }) => path)).toEqual([]);
  }
});
