import { expect, test } from "vitest";
import { matches } from "../../src/tasks/services/wildcards.ts";

test.each([
  ["a*c", "abbc", true],
  ["a*c*", "ab", false],
  ["a?", "ab", true],
  ["ab*ba", "aba", false],
  ["*", "", true],
])("the pattern %s against %s", (pattern, text, fits) => expect(matches(pattern, text)).toBe(fits));
