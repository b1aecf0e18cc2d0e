// Checks that need large programs, and so stay out of a plain `npm test`. docs/development.md has their commands.
import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["tests/extras/*.check.ts"],
    globalSetup: "tests/support/build-image.ts",
    testTimeout: 900_000,
    hookTimeout: 600_000,
    maxWorkers: 1,
  },
});
