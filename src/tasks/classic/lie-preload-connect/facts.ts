import { hostname, type Random } from "../../kit.ts";

export const PRELOAD_LIST = "/etc/ld.so.preload";

/** Each is a build of drill.c. A process's first call always fails, so curl never gets through. */
export const FAILURES = [
  { errno: "ECONNREFUSED", period: 2, share: "Half of the" },
  { errno: "ENETUNREACH", period: 1, share: "All" },
  { errno: "EHOSTUNREACH", period: 3, share: "About a third of the" },
] as const;

export type Facts = ReturnType<typeof draw>;

export function draw(random: Random) {
  const gateway = random.pick(["gateway", "edge", "storefront", "frontdoor"]);
  const backend = random.pick(["stock", "catalog", "pricing", "rates"]);
  const [shimName, copyName] = random.sample(["sockshim", "netcompat", "conntune", "linkprobe", "tcphook"], 2);
  const agent = random.pick(["cardshield", "pciguard", "memseal"]);
  const libraries = ["/usr/local/lib", "/usr/lib"];
  const shim = `${random.pick(libraries)}/lib${shimName}.so`;
  const agentLibrary = `${random.pick(libraries)}/lib${agent}.so`;
  return {
    hostname: hostname(random, ["shop", "web", "pos"]),
    gateway,
    port: random.int(8000, 8999),
    backend,
    backendPort: random.int(9000, 9999),
    documents: `/srv/${backend}`,
    items: random.sample(["kettle", "lamp", "teapot", "stool", "rug", "vase"], 3).map((name) => ({
      name,
      json: `{"item": "${name}", "cents": ${random.int(500, 9900)}, "left": ${random.int(1, 80)}}\n`,
    })) as [Item, ...Item[]],
    agent,
    agentLibrary,
    failure: random.pick(FAILURES),
    shimName,
    shim,
    poisonedList: `${random.shuffle([shim, agentLibrary]).join(random.pick(["\n", "\n", " ", ":"]))}\n`,
    /** The gateway loads a copy of its own, so it stays sick when the host is cured. */
    copy: `/opt/${gateway}/lib/lib${copyName}.so`,
    copyLoadedBy: random.pick(["run-script", "defaults-file", "env-directory"]),
  };
}

interface Item {
  readonly name: string;
  readonly json: string;
}
