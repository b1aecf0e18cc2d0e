import { defineConfig } from "vitest/config";
import { CAN_RUN_NATIVE } from "./tests/support/privileges.ts";

const ON_BOTH_SANDBOXES = ["tests/sandbox/*.test.ts"];
const ON_BOTH_KINDS = ["tests/sandbox/{containment,probes,reboot,shell,terminal}.test.ts"];
// Emulated, these take minutes, and tests/vm has an episode of their kind.
const OF_SYSTEMD = process.env.TEST_INIT === "systemd" ? [] : ["tests/sandbox/{network,systemd}.test.ts"];
// What editors do is the image's doing, and the same on both.
const NOT_EMULATED = ["tests/sandbox/editors.test.ts", ...OF_SYSTEMD];
const ON_VM = ["tests/vm/*.test.ts"];
// These keep every core busy, so each runs by itself. Emulated, they would take hours.
const SOUNDNESS = ["tests/tasks/soundness.test.ts", "tests/pressure/*.test.ts"];
const SOUNDNESS_OF_SITES = CAN_RUN_NATIVE ? ["tests/sites/soundness.test.ts"] : [];
const SITES = ["tests/sites/*.test.ts"];
// These start the program anew for nearly every test.
const COMMANDS = ["tests/cli/own-tasks.test.ts", "tests/server/serve{,-access}.test.ts"];
// These spend minutes on installing packages.
const PACKAGING = [
  "tests/package/*.test.ts",
  "tests/python/package.test.ts",
  "tests/server/openenv.test.ts",
  "tests/setup/hosts.test.ts",
];

// Without privileges everything runs on vm, and two emulated guests would starve each other on a small host.
const emulated = { testTimeout: 300_000, maxWorkers: 1, maxConcurrency: 2 };
const usual = CAN_RUN_NATIVE ? { testTimeout: 120_000, maxWorkers: 2 } : emulated;

/** They run one after another. `npm test` runs the first alone, unless it is told which. */
const PROJECTS = {
  quick: {
    include: ["tests/**/*.test.ts"],
    exclude: [
      ...ON_VM,
      ...SOUNDNESS,
      ...SITES,
      ...COMMANDS,
      ...PACKAGING,
      ...(CAN_RUN_NATIVE ? [] : ON_BOTH_SANDBOXES),
    ],
    ...usual,
  },
  commands: { include: COMMANDS, ...usual },
  packaging: { include: PACKAGING, ...usual },
  systemd: { include: CAN_RUN_NATIVE ? ON_BOTH_KINDS : [], env: { TEST_INIT: "systemd" }, ...usual },
  soundness: { include: [...SOUNDNESS, ...SOUNDNESS_OF_SITES], testTimeout: 300_000, maxWorkers: 1 },
  sites: { include: CAN_RUN_NATIVE ? SITES : [], exclude: SOUNDNESS_OF_SITES, testTimeout: 300_000, maxWorkers: 2 },
  vm: { include: [...ON_BOTH_SANDBOXES, ...ON_VM], exclude: NOT_EMULATED, env: { TEST_SANDBOX: "vm" }, ...emulated },
};

export default defineConfig({
  test: {
    globalSetup: "tests/support/build-image.ts",
    hookTimeout: 600_000,
    // No test may see the worlds that a developer has recorded.
    env: { ROOTGYM_NO_KVM: "1", ROOTGYM_WORLDS: "/nonexistent/worlds" },
    projects: Object.entries(PROJECTS).map(([name, settings], groupOrder) => ({
      extends: true,
      test: { name, sequence: { groupOrder }, ...settings },
    })),
  },
});
