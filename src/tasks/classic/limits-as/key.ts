import type * as kit from "../../kit.ts";
import type { Facts } from "./facts.ts";

export const keyOf = ({ caps, worker, program }: Facts): kit.Key => ({
  causes: caps.map(({ path, item, setBy, kilobytes }) => ({
    component: [
      ...(setBy === "pam" ? ["pam_limits", "pam", "limits"] : ["shell", "profile", "ulimit"]),
      worker.name,
      program,
    ],
    kind: ["limit", "setting"],
    where: [path, `RLIMIT_${item.toUpperCase()}`, ...(setBy === "profile" ? ["ulimit -d"] : [])],
    signal: String(kilobytes),
    detail: [String(kilobytes), `${kilobytes / 1024} MB`, `${kilobytes / 1024} MiB`],
    why: `It caps the ${item === "as" ? "address space" : "data size"} of ${worker.name} at ${kilobytes} kB, which is less than ${program} maps.`,
  })),
  affected: [[program, worker.name]],
});
