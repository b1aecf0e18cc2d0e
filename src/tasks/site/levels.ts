import { FAULTS } from "./faults/all.ts";
import { defineSiteTask } from "./task.ts";

export const LEVELS = [1, 2, 3, 4, 5] as const;

export const SITES = LEVELS.map((level) =>
  defineSiteTask({ id: `site-${level}`, version: 1, level, suites: ["site"], faults: FAULTS }),
);

export const HELD_OUT_SITES = LEVELS.map((level) =>
  defineSiteTask({
    id: `site-${level}-held-out`,
    version: 1,
    level,
    suites: ["site-held-out"],
    faults: FAULTS,
    isHeldOut: true,
  }),
);
