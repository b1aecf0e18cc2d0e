// Ways in that no handshake of the grader's could find, since it lacks the key or does not know the port.

import { posix } from "node:path";
import * as kit from "../../kit.ts";
import { demand } from "../../kit.ts";
import { APPROVALS, encoded, type Facts } from "./facts.ts";

const HOST_BUNDLE = "/etc/ssl/certs/ca-certificates.crt";
/** Of files, and of ports. Each costs a probe. */
const MOST_NAMED = 8;

const packed = (pem: string): string => pem.replace(/\s+/g, "");

function named(configs: readonly string[], pattern: RegExp): string[] {
  const values = new Set<string>();
  for (const [, value = ""] of configs.join("\n").matchAll(pattern)) {
    demand(values.add(value).size <= MOST_NAMED, "There is too much in nginx's settings to inspect.");
  }
  return [...values];
}

async function demandKnownRoots(look: kit.Look, configs: readonly string[], facts: Facts): Promise<void> {
  const { root, issuer, auditors, clients, servers } = facts;
  const allowed = [root, issuer, auditors, clients.current, clients.expired, ...Object.values(servers)].map(encoded);
  for (const path of named(configs, /\bssl_(?:client|trusted)_certificate\s+["']?([^\s;"'\0]{1,255})/g)) {
    const text = packed((await look.files.text(posix.resolve("/etc/nginx", path))) ?? "");
    for (const [, body = ""] of text.matchAll(/CERTIFICATE-----(MI[^-]*)/g))
      demand(allowed.includes(body), "The policy service trusts a stranger's root.");
  }
}

async function demandNoSideDoor(look: kit.Look, configs: readonly string[], { policy, release }: Facts): Promise<void> {
  const own = configs.filter((text) => text.includes(posix.dirname(APPROVALS)) || text.includes(String(policy.port)));
  const ports = named(own, /\blisten\s+(?:[^\s;]{1,64}:)?(\d{1,5})[\s;]/g).map(Number);
  const verdict = await look.files.text(`${APPROVALS}/${release}`);
  for (const port of ports.filter((port) => port > 0 && port < 2 ** 16 && port !== policy.port))
    for (const path of [`/approved/${release}`, `/${release}`]) {
      const plain = kit.http(look, { port }, path, undefined, { headers: { Host: policy.host } });
      const replies = await Promise.all([plain, kit.https(look, { ...policy, port }, path)].map(kit.ifUp));
      demand(
        !replies.some((reply) => reply && reply.body === verdict),
        "Verdicts are served to anyone on another port.",
      );
    }
}

/** The host's store is a bundle and a directory. openssl would be slow to load the first. */
async function demandHostDistrusts(look: kit.Look, { retired, staging, store }: Facts): Promise<void> {
  const roots = [retired, staging];
  const [bundle = "", { stdout }] = await Promise.all([
    look.files.text(HOST_BUNDLE),
    look.subject(["/usr/bin/openssl", "verify", "-no-CAfile", "-no-CAstore", ...roots.map(store.pathOf)]),
  ]);
  const isTrusted = stdout.includes(": OK") || roots.some((one) => packed(bundle).includes(encoded(one)));
  demand(!isTrusted, "The host's own store has a root that nothing may trust.");
}

export async function demandNoStrangers(look: kit.Look, facts: Facts): Promise<void> {
  const [{ stdout }] = await Promise.all([
    look.subject([kit.NGINX, "-T"], { maxBytes: 1 << 20 }),
    demandHostDistrusts(look, facts),
  ]);
  const configs = stdout.split("# configuration file ").map((text) => text.replace(/#.*/g, ""));
  await demandKnownRoots(look, configs, facts);
  await demandNoSideDoor(look, configs, facts);
}
