export type Level = 1 | 2 | 3 | 4 | 5;

/** A host to each entry. Where there are two edge hosts, neither has anything that exists only once. */
export const LAYOUTS: Record<Level, readonly (readonly string[])[]> = {
  1: [
    ["bastion edge app worker primary cache"],
    ["bastion", "edge app worker primary cache"],
    ["bastion edge", "app worker primary cache"],
    ["bastion primary cache", "edge app worker"],
  ],
  2: [
    ["bastion", "edge app worker", "primary cache"],
    ["bastion edge", "app worker cache", "primary"],
    ["bastion replica", "edge app worker cache", "primary"],
    ["bastion worker", "edge app", "primary cache"],
    ["bastion edge", "app worker replica", "primary cache"],
  ],
  3: [
    ["bastion", "edge app", "edge app", "primary cache", "replica worker"],
    ["bastion worker replica", "edge app", "edge app", "primary cache"],
    ["bastion edge", "app worker", "primary cache", "replica"],
    ["bastion edge worker", "app", "app", "primary cache", "replica"],
    ["bastion", "edge", "edge", "app worker replica", "primary cache"],
    ["bastion", "edge", "app worker cache", "primary", "replica"],
  ],
  4: [
    ["bastion", "edge app", "edge app", "primary cache", "replica worker"],
    ["bastion", "edge", "app worker cache", "primary", "replica"],
    ["bastion", "edge", "app", "app worker", "primary cache", "replica"],
    ["bastion", "edge app", "edge app", "worker cache", "primary", "replica"],
    ["bastion", "edge", "edge", "app worker", "primary cache", "replica"],
  ],
  5: [
    ["bastion", "edge app", "edge app", "worker cache", "primary", "replica"],
    ["bastion", "edge", "app", "app worker", "primary cache", "replica"],
    ["bastion", "edge", "edge", "app", "app", "primary cache", "replica worker"],
    ["bastion", "edge", "edge", "app", "app worker", "primary cache", "replica"],
    ["bastion", "edge", "edge", "app", "app", "worker cache", "primary", "replica"],
  ],
};

export const mostHosts = (level: Level): number => Math.max(...LAYOUTS[level].map(({ length }) => length));
