import * as kit from "../../kit.ts";
import { CLIENT_ROOTS, type Facts } from "./facts.ts";

type Specs = readonly kit.FileSpec[];

const kind = ["credential", "setting"] as const;
const inspect = (path: string): string => `openssl x509 -in ${path} -noout -subject -issuer -enddate -serial`;
const pathsOf = (specs: Specs): string[] => specs.map(({ path }) => path);

export function keyOf(
  facts: Facts,
  trust: { stale: kit.Certificate; specs: Specs },
  server: Specs,
  identity: Specs,
): kit.Key {
  const { name, config, anchor, retired, policy, servers, clients } = facts;
  const holds = (specs: Specs, { pem }: kit.Certificate): boolean => String(specs[0]?.content).includes(pem);
  const [gate, pinned] = [[name, "gate"], `/var/cache/${name}/bundle.pem`];
  const expired = { signal: "2024", detail: ["expired", "expiry", "2024"], why: "has expired." };
  const old = { signal: retired.name, detail: ["G1", "retired", "old root", "old CA"] };

  const trusted =
    trust.specs[0]?.path === config
      ? { where: [config, pinned], signal: pinned, why: `${name} is pinned to an old bundle of roots.` }
      : {
          where: anchor,
          signal: trust.stale.serial,
          shownBy: inspect(anchor),
          why: `${name} trusts the ${trust.stale === retired ? "retired" : "staging"} root in place of the current one.`,
        };
  const shown = holds(server, servers.expired)
    ? expired
    : holds(server, servers.misnamed)
      ? {
          signal: servers.misnamed.name,
          detail: [servers.misnamed.name, "mismatch", "hostname", "wrong name"],
          why: "is for another name.",
        }
      : {
          signal: facts.issuer.name,
          detail: ["intermediate", "chain", "leaf"],
          why: "comes without its intermediate.",
        };
  const presented =
    identity[0]?.path === CLIENT_ROOTS
      ? {
          ...old,
          component: ["nginx", "policy"],
          why: "The policy service lets in clients of the retired root, and not of the current one.",
        }
      : holds(identity, clients.expired)
        ? { ...expired, why: `The client certificate of ${name} has expired.` }
        : { ...old, why: `The client certificate of ${name} is from the retired root.` };

  return {
    causes: [
      { component: gate, kind, ...trusted },
      {
        component: ["nginx", "policy", policy.host],
        kind,
        where: pathsOf(server),
        shownBy: inspect(kit.nth(server, 0).path),
        ...shown,
        why: `The policy service's certificate ${shown.why}`,
      },
      { component: gate, kind, where: pathsOf(identity), shownBy: inspect(kit.nth(identity, 0).path), ...presented },
    ],
    affected: [gate],
    involved: [`/run/${name}.bundle`],
  };
}
