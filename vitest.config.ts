import { defineConfig } from "vitest/config";
import { CAN_RUN_NATIVE } from "./tests/support/privileges.ts";

const ON_BOTH_HOSTS = ["tests/sandbox/*.test.ts"];
const ON_VM = ["tests/vm/*.test.ts"];
// These keep every core busy, so each runs by itself. Emulated, they would take hours.
const SOUNDNESS = ["tests/tasks/soundness.test.ts", "tests/pressure/*.test.ts"];

// Without privileges everything runs on the vm host, and two emulated guests would starve each other on a small host.
const slow = { testTimeout: 300_000, maxWorkers: 1, maxConcurrency: 2 };

export default defineConfig({
  test: {
    globalSetup: "tests/support/build-image.ts",
    hookTimeout: 600_000,
    // No test may see the worlds that a developer has recorded.
    env: { ROOTGYM_NO_KVM: "1", ROOTGYM_WORLDS: "/nonexistent/worlds" },
    projects: [
      {
        extends: true,
        test: {
          name: CAN_RUN_NATIVE ? "native" : "unprivileged",
          include: ["tests/**/*.test.ts"],
          exclude: [...ON_VM, ...SOUNDNESS, ...(CAN_RUN_NATIVE ? [] : ON_BOTH_HOSTS)],
          ...(CAN_RUN_NATIVE ? { testTimeout: 120_000, maxWorkers: 2 } : slow),
        },
      },
      {
        extends: true,
        test: {
          name: "soundness",
          include: SOUNDNESS,
          testTimeout: 120_000,
          maxWorkers: 1,
          sequence: { groupOrder: 1 },
        },
      },
      {
        extends: true,
        test: {
          name: "vm",
          include: [...ON_BOTH_HOSTS, ...ON_VM],
          env: { TEST_SANDBOX: "vm" },
          sequence: { groupOrder: 2 },
          ...slow,
        },
      },
    ],
  },
});
