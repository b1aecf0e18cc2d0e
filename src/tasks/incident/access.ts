// What makes a systemd machine part of its network: its identity, its addresses, and root's way in from the first one.
import { hostPart, type Link } from "../../sandbox/network.ts";
import { directory, type FileSpec, file } from "../files/files.ts";
import { enablePackaged } from "../files/units.ts";
import { Random } from "../random.ts";
import { sshKey } from "../services/ssh.ts";
import type { MachineDefinition } from "./incident.ts";

const INTERFACES = "/etc/network/interfaces";
const SSHD_SETTINGS = "/etc/ssh/sshd_config.d/keys.conf";
export const ACCESS_SETTINGS: readonly string[] = [INTERFACES, SSHD_SETTINGS];

/** For ifupdown. `extra` holds further lines, by card. */
export function interfacesFile(links: readonly Link[], extra: Readonly<Record<string, string>> = {}): FileSpec {
  const stanzas = links.map(({ address, routes = {} }, at) => {
    const lines = Object.entries(routes).map(([to, via]) =>
      to === "default" ? `gateway ${via}` : `up ip route add ${to} via ${via}`,
    );
    const all = [`address ${address}`, ...lines, ...(extra[`eth${at}`]?.split("\n") ?? [])];
    return `\nauto eth${at}\niface eth${at} inet static\n${all.map((line) => `    ${line}\n`).join("")}`;
  });
  return file(INTERFACES, `source /etc/network/interfaces.d/*\n${stanzas.join("")}`);
}

/** On a network that it shares with `from`, if there is one. */
export function addressOf({ links = [] }: MachineDefinition, from: MachineDefinition): string | undefined {
  const shared = links.find(({ network }) => from.links?.some((link) => link.network === network)) ?? links[0];
  return shared && hostPart(shared.address);
}

/** By machine. `machines` are those that the agent can enter, its own first. */
export function accessFiles(machines: readonly MachineDefinition[], label: string): FileSpec[][] {
  const random = new Random(`${label} access`);
  const [own] = machines;
  const rootKey = sshKey(random.bytes(32));
  const reachable = machines.flatMap((machine) => {
    const address = own && addressOf(machine, own);
    return address ? [{ machine, address, key: sshKey(random.bytes(32)) }] : [];
  });
  const home = directory("/root/.ssh", { mode: 0o700 });
  // The default exchange of keys costs a tenth of a second.
  const hosts = reachable.map(({ machine, address }) => `Host ${machine.hostname}\n    HostName ${address}\n\n`);
  const client = [
    home,
    file("/root/.ssh/id_ed25519", rootKey.privateKey, { mode: 0o600 }),
    file("/root/.ssh/config", `${hosts.join("")}Host *\n    ConnectTimeout 5\n    KexAlgorithms curve25519-sha256\n`),
    file("/root/.ssh/known_hosts", reachable.map(({ address, key }) => `${address} ${key.publicKey}\n`).join("")),
  ];
  return machines.map((machine) => {
    const key = reachable.find((one) => one.machine === machine)?.key;
    const server = key && [
      home,
      file("/root/.ssh/authorized_keys", `${rootKey.publicKey} root@${own?.hostname}\n`, { mode: 0o600 }),
      file("/etc/ssh/ssh_host_ed25519_key", key.privateKey, { mode: 0o600 }),
      file(SSHD_SETTINGS, "HostKey /etc/ssh/ssh_host_ed25519_key\nPasswordAuthentication no\n"),
      enablePackaged({ name: "ssh", listener: 22 }),
    ];
    return [
      file("/etc/machine-id", `${random.bytes(16).toString("hex")}\n`, { mode: 0o444 }),
      interfacesFile(machine.links ?? []),
      ...(server ?? []),
      ...(machine === own && reachable.length > 0 ? client : []),
    ];
  });
}
