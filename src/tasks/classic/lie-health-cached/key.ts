import * as kit from "../../kit.ts";
import { CACHE } from "./cache.ts";
import type { Node } from "./criteria.ts";

/** `broken` is the sick node's spool or settings, and `mask` what was added to nginx's tuning. */
export function keyOf(name: string, sick: Node, broken: kit.FileSpec, mask: kit.FileSpec, hasCheck: boolean): kit.Key {
  const slip = /\/mnt\/nas\S+|most_orders = 3/.exec(String(broken.content))?.[0];
  const masking = kit.lastLine(mask);
  return {
    causes: [
      {
        component: [sick.service, sick.name, name],
        kind: slip ? ["setting", "limit"] : "permission",
        where: broken.path,
        signal: slip ?? "root root",
        why: `${sick.service} cannot put an order in its spool.`,
      },
      {
        component: ["nginx", "cache"],
        kind: "setting",
        where: [mask.path, masking.replace(/ .*/, "")],
        signal: masking,
        detail: masking.includes("error_page")
          ? ["error_page", "proxy_intercept_errors"]
          : masking.includes("60y")
            ? ["60y", "60 years"]
            : "use_stale",
        why: "nginx answers /health with 200, whatever the node says.",
      },
      {
        component: "haproxy",
        kind: "setting",
        where: [kit.HAPROXY_CONFIG, "http-check", "httpchk"],
        signal: hasCheck ? "rstatus ^[2-5]" : `server ${sick.name}`,
        detail: hasCheck ? ["rstatus", "2-5", "5xx"] : ["httpchk", "tcp", "L4", "L4OK", "layer 4", "connects"],
        why: `The health check of haproxy ${hasCheck ? "expects any status" : "only connects"}, so it never takes a sick node out.`,
      },
    ],
    affected: [[sick.service, name, "shop"]],
    involved: [`${CACHE}/`],
  };
}
