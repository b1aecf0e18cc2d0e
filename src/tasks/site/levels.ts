import { FAULTS } from "./faults/all.ts";
import { defineSiteTask } from "./task.ts";

export const SITES = ([1, 2, 3] as const).map((level) =>
  defineSiteTask({ id: `site-${level}`, version: 1, level, suites: ["site"], faults: FAULTS }),
);
