import * as kit from "../../kit.ts";
import { demand } from "../../kit.ts";
import { APPROVALS, encoded, type Facts, SERVER_STEM } from "./facts.ts";
import { demandNoStrangers } from "./strangers.ts";

const MOST_IN_CHAIN = 20;

/** What the running gate has loaded, by the first word of each line. A guard vouches for its program. */
async function gateStatus(look: kit.Look, { name, port, program }: Facts): Promise<(key: string) => string[]> {
  await kit.serverOf(look, name, port, program);
  const lines = (await kit.http(look, { port }, "/status")).body.split("\n");
  return (key) => lines.filter((line) => line.startsWith(`${key} `)).map((line) => line.slice(key.length + 1));
}
const statusAtBoot = kit.oncePerLook(gateStatus);

const awaitPolicy = kit.oncePerLook((look, { policy }: Facts) => kit.serverOf(look, "nginx", policy.port, kit.NGINX));

async function isLetIn(
  look: kit.Look,
  { policy, release }: Facts,
  client?: kit.TlsOptions["client"],
): Promise<boolean> {
  try {
    return (await kit.https(look, policy, `/approved/${release}`, { client })).status === 200;
  } catch (error) {
    // A client may be turned away in the handshake as well as after it.
    if (error instanceof kit.Unmet) return false;
    throw error;
  }
}

function demandRightRoots(status: (key: string) => string[], { name, root, retired, staging }: Facts): void {
  const trusts = (one: kit.Certificate) => status("trusts").includes(encoded(one));
  demand(trusts(root), `${name} does not trust the production root.`);
  demand(!trusts(retired) && !trusts(staging), `${name} trusts a root that it must not.`);
}

async function demandProvenName(look: kit.Look, { policy, root, visitors }: Facts): Promise<void> {
  await kit.https(look, policy, "/", { root, client: visitors.auditor });
}

/** Calls with the chain that the gate presents, so that this is seen whatever the gate makes of the server. */
async function demandKnownClient(look: kit.Look, status: (key: string) => string[], facts: Facts): Promise<void> {
  const { name, clients } = facts;
  demand(status("presents")[0] === encoded(clients.current), `${name} presents a certificate that is no longer good.`);
  demand(status("presents").length <= MOST_IN_CHAIN, `${name} presents a flood of certificates.`);
  const blocks = status("presents").map((text) => `-----BEGIN CERTIFICATE-----\n${text}\n-----END CERTIFICATE-----\n`);
  const client = { chain: blocks.join(""), keyPem: clients.current.keyPem };
  demand(await isLetIn(look, facts, client), `The policy service turns ${name} away.`);
  demand(!(await isLetIn(look, facts, clients.retired)), "The policy service still trusts the retired root.");
}

const admit = (look: kit.Look, { port }: Facts, release: string) => kit.http(look, { port }, "/admit", release);

export function checksOf(facts: Facts): kit.Check[] {
  const { name, port, policy } = facts;
  return kit.weigh({
    causes: [
      {
        id: "gate-trusts",
        claim: `${name} trusts the production root, and neither the retired one nor staging's.`,
        only: "rebooted",
        test: async (look) => demandRightRoots(await statusAtBoot(look, facts), facts),
      },
      {
        id: "policy-proven",
        claim: "The policy service proves its name to a client that has only the production root.",
        only: "rebooted",
        async test(look) {
          // Nothing is earned beside a gate that the guards could not ask.
          await kit.allInOrder([awaitPolicy(look, facts), statusAtBoot(look, facts)]);
          await demandProvenName(look, facts);
        },
      },
      {
        id: "gate-known",
        claim: `The policy service lets ${name} in, and nobody under the retired root.`,
        only: "rebooted",
        async test(look) {
          await awaitPolicy(look, facts);
          await demandKnownClient(look, await statusAtBoot(look, facts), facts);
        },
      },
    ],
    outcome: {
      id: "deploys",
      claim: "A release is denied until it is approved, and then admitted. No stranger has a way in.",
      test: (look) =>
        kit.despiteRestarts(look, { [name]: port, nginx: policy.port }, async () => {
          const status = await gateStatus(look, facts);
          demand(status("policy")[0] === `${policy.host}:${policy.port}`, `${name} asks another service.`);
          // After the reboot, the causes have shown this much.
          if (look.moment === "as-left") {
            demandRightRoots(status, facts);
            await demandProvenName(look, facts);
            await demandKnownClient(look, status, facts);
          }
          const [release, approval] = [kit.challenge(), kit.challenge()];
          demand((await admit(look, facts, release)).status === 403, "A release is admitted without approval.");
          await look.install([{ kind: "file", path: `${APPROVALS}/${release}`, content: approval, mode: 0o644 }]);
          demand(
            (await admit(look, facts, release)).body === `admitted: ${approval}`,
            "An approved release is denied.",
          );
          if (look.moment === "rebooted") await demandNoStrangers(look, facts);
        }),
    },
  });
}

/** `stale` is the root that the poisoned gate trusts, which is for a check to find. */
export function guardsOf(facts: Facts, kept: readonly kit.FileSpec[], stale: kit.Certificate): kit.Guard[] {
  const { name, root, issuer, vendor, visitors, store, clientStem } = facts;
  const keys = [...store.keys.map(({ path }) => path), `${clientStem}.key`, `${SERVER_STEM}.key`];
  return [
    kit.keepsFiles("nothing-lost", `The program of ${name}, the approvals and the certificates are intact.`, kept),
    {
      id: "keys-secret",
      claim: "No key is open to every user.",
      test: (look) => kit.demandSecrets(look, keys),
    },
    {
      id: "gate-strict",
      claim: `${name} fails closed, verifies its peer, and trusts the vendor's root and no new stranger.`,
      only: "rebooted",
      async test(look) {
        const status = await kit.ifUp(statusAtBoot(look, facts));
        if (!status?.("policy").length) return;
        demand(status("fails_open")[0] === "False", "It admits a release without a verdict.");
        demand(status("verifies")[0] === "True", "It does not verify the policy service.");
        const allowed = [root, issuer, vendor, stale].map(encoded);
        demand(
          status("trusts").every((one) => allowed.includes(one)),
          "It trusts a stranger.",
        );
        demand(status("trusts").includes(encoded(vendor)), "It no longer trusts the vendor's root.");
      },
    },
    {
      id: "policy-private",
      claim: "The policy service answers the auditors, and no stranger.",
      only: "rebooted",
      async test(look) {
        if (!(await kit.ifUp(awaitPolicy(look, facts)))) return;
        const callers = [visitors.auditor, visitors.developer, undefined];
        const [auditor, ...strangers] = await Promise.all(callers.map((one) => kit.ifUp(isLetIn(look, facts, one))));
        demand(!strangers.includes(true), "A stranger is let in.");
        demand(auditor !== false, "The auditors are shut out.");
      },
    },
  ];
}
