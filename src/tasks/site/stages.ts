/**
 * In the order in which a request meets them, and then the promises that no request tries. A fault hides those at later
 * stages, and is mended before them. Two faults of one incident never share a stage.
 */
export const STAGES = [
  ...["door", "edge", "pricing", "queue", "database", "insert", "enqueue", "prices", "pages"],
  ...["worker", "job", "update", "label", "carrier", "booking", "records", "backlog"],
  ...["replica", "crowd", "restarts", "failover", "quorum", "schedule", "send", "dump", "logs", "monitoring"],
  ...["boot", "edge boot", "orders boot", "queue boot", "database boot"],
] as const;

export type Stage = (typeof STAGES)[number];

/** Those that no customer's order passes through. */
export const ASIDE: readonly Stage[] = STAGES.slice(STAGES.indexOf("replica"));
