import type * as kit from "../../kit.ts";
import type { Facts } from "./facts.ts";

export const keyOf = ({ jobs, name, database, pidFile }: Facts): kit.Key => ({
  causes: jobs.map(({ id, hook, helper, start }) => ({
    component: [id, helper, "boot", "hook", name],
    kind: ["lock", "bug"],
    where: hook,
    signal: start,
    why: `This job leaves ${helper} running, which inherits its lock on the database.`,
  })),
  affected: [name],
  involved: [database, pidFile],
});
