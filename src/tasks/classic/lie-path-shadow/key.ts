import type * as kit from "../../kit.ts";
import type { Facts } from "./facts.ts";

export const keyOf = ({ shadows, words, kit, command }: Facts): kit.Key => ({
  causes: shadows.map(({ tool, path, script }) => ({
    component: [tool, kit, "wrapper", "PATH"],
    kind: "tampering",
    where: [path, script],
    signal: words.join("|"),
    why: `A wrapper early in PATH drops every line with ${words.join(" or ")} from the output of ${tool}.`,
  })),
  affected: [[command, "import"]],
  involved: [`/etc/profile.d/${kit}.sh`],
});
