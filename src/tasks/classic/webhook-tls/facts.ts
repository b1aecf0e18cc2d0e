import * as kit from "../../kit.ts";

export const STORE = "/etc/pki/deploys";
export const RUNBOOK = "/usr/local/share/doc/deploys/RUNBOOK";
export const APPROVALS = "/srv/policy/approved";
/** The policy service's key pair, and the roots of the clients that it lets in. */
export const [SERVER_STEM, CLIENT_ROOTS] = ["/etc/nginx/tls/policy", "/etc/nginx/tls/policy-clients.pem"];

export const encoded = ({ der }: kit.Certificate): string => der.toString("base64");

export type Facts = ReturnType<typeof drawFacts>;

export function drawFacts(random: kit.Random) {
  const company = random.pick(["larkfield", "norvik", "tessel"]);
  const name = random.pick(["turnpike", "doorman", "tollgate"]);
  const [label, formerLabel] = random.sample(["policy", "verdicts", "approvals", "rules"], 2);
  const policy = { host: `${label}.${company}.internal`, port: random.int(9400, 9499) };

  const [root, retired] = [kit.authority(random, `${company} Root G2`), kit.authority(random, `${company} Root G1`)];
  // Only its key tells staging's root from production's.
  const staging = kit.authority(random, root.name);
  const issuer = kit.authority(random, `${company} Services G2`, root);
  const [vendor, auditors] = [kit.authority(random, "Registry Vendor Root"), kit.authority(random, "Auditors Root")];
  const server = (host: string, period?: "expired") =>
    kit.certificate(random, { name: host, role: "server", issuer, period });
  const client = (by: kit.Certificate, who: string, period?: "expired") =>
    kit.certificate(random, { name: who, role: "client", issuer: by, period });
  const servers = {
    current: server(policy.host),
    expired: server(policy.host, "expired"),
    misnamed: server(`${formerLabel}.${company}.internal`),
  };
  const clients = {
    current: client(issuer, name),
    expired: client(issuer, name, "expired"),
    retired: client(retired, name),
  };
  const issued = [...Object.values(servers), ...Object.values(clients)];

  return {
    hostname: kit.hostname(random, ["deploy", "ci", "release"]),
    name,
    owner: kit.serviceAccount(random, name),
    port: random.int(8000, 8399),
    program: `/opt/${name}/${name}`,
    config: `/etc/${name}/${name}.conf`,
    anchor: `/etc/${name}/trust.d/company.crt`,
    clientStem: `/etc/${name}/client`,
    release: `shop-${random.int(2, 9)}.${random.int(10, 40)}`,
    policy,
    ...{ root, retired, staging, issuer, vendor, auditors, servers, clients },
    /** Their keys are not on the machine. */
    visitors: { auditor: client(auditors, "auditor"), developer: client(staging, "developer") },
    store: kit.certificateStore(STORE, [root, retired, staging, issuer], issued),
  };
}
