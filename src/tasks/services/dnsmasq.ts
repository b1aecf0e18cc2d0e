import { randomInt } from "node:crypto";
import type { Duplex } from "node:stream";
import { demand, type Look, Unmet } from "../../graders/criteria.ts";
import { serverOf } from "../../graders/services.ts";
import { until } from "../../graders/until.ts";
import { Timeout } from "../../sandbox/failures.ts";
import type { Address, Probes } from "../../sandbox/machine.ts";
import { LATE } from "../../sandbox/waiting.ts";
import { type FileSpec, file } from "../files/files.ts";
import { service } from "../files/service.ts";

const PROGRAM = "/usr/sbin/dnsmasq";
const REPLY_TIMEOUT_MS = 3000;
const HEADER_BYTES = 12;
const TYPE_A = 1;

/**
 * A dnsmasq service, and then its settings. It reads neither resolv.conf nor /etc/hosts, and so takes none of the
 * inotify instances that all machines share.
 */
export function dnsmasq(name: string, config: string, settings: readonly string[], flags = ""): FileSpec[] {
  const program = `${PROGRAM} -k --log-facility=- --pid-file= -C ${config}${flags && ` ${flags}`}`;
  const choosesUser = /(^|\s)(-[du]|(--)?(user|no-daemon))/.test([...settings, flags].join(" "));
  return [
    ...service({ name, program, account: choosesUser ? undefined : "nobody", dropsRoot: true }),
    file(config, ["no-resolv", "no-hosts", "bind-interfaces", ...settings, ""].join("\n")),
  ];
}

/** The pid of the service's dnsmasq, once it listens. */
export const dnsmasqOf = (look: Look, name: string, port: number): Promise<number> =>
  serverOf(look, name, port, PROGRAM);

export interface NameServer {
  readonly name: string;
  readonly port: number;
}

/** Makes `host` the first record in one of the server's `addn-hosts` files, before `rest`, and waits until it is served. */
export async function publish(
  look: Look,
  { name, port }: NameServer,
  path: string,
  host: { readonly name: string; readonly address: string },
  rest = "",
): Promise<void> {
  const pid = await dnsmasqOf(look, name, port);
  await look.install([{ kind: "file", path, content: `${host.address} ${host.name}\n${rest}`, mode: 0o644 }]);
  await look.signal(pid, "SIGHUP");
  // dnsmasq takes one signal between queries, so a query may overtake this one.
  await until(look, `reloading ${name}`, async () => (await resolve(look, { port }, host.name)) === host.address);
}

/** The IPv4 addresses of a name, joined by spaces. It asks over TCP, where a dead upstream fails at once. */
export async function resolve(probes: Probes, server: Address, name: string): Promise<string> {
  const labels = name.split(".").flatMap((label) => [label.length, ...Buffer.from(label)]);
  const query = [0, 1, 1, 0, 0, 1, 0, 0, 0, 0, 0, 0, ...labels, 0, 0, TYPE_A, 0, 1];
  const connection = await probes.connect(server);
  try {
    connection.write(Buffer.from([query.length >> 8, query.length & 0xff, ...query]));
    const reply = await probes.clock.within(REPLY_TIMEOUT_MS * probes.slowness, readMessage(connection));
    if (reply === LATE) throw new Timeout("the name server's reply");
    return addressesIn(reply, query.length).join(" ");
  } finally {
    connection.destroy();
  }
}

async function readMessage(connection: Duplex): Promise<Buffer> {
  let bytes = Buffer.alloc(0);
  for await (const chunk of connection as AsyncIterable<Buffer>) {
    bytes = Buffer.concat([bytes, chunk]);
    if (bytes.length >= 2 && bytes.length >= 2 + bytes.readUInt16BE(0)) return bytes.subarray(2);
  }
  throw new Unmet("The name server hung up.");
}

/** The answers follow the question, which is as long as it was in the query. */
function addressesIn(reply: Buffer, start: number): string[] {
  demand(reply.length >= HEADER_BYTES, "The reply is not DNS.");
  const addresses: string[] = [];
  for (let left = reply.readUInt16BE(6), at = start; left > 0; left--) {
    // A name ends with an empty label or a two-byte pointer.
    let length = reply[at] ?? 0;
    for (; length > 0 && length < 0xc0; length = reply[at] ?? 0) at += length + 1;
    const fields = at + (length === 0 ? 1 : 2);
    const data = fields + 10;
    demand(data <= reply.length, "The reply is not DNS.");
    at = data + reply.readUInt16BE(data - 2);
    if (reply.readUInt16BE(fields) === TYPE_A) addresses.push(reply.subarray(data, at).join("."));
  }
  return addresses;
}

/** An address in `network`, such as "10" or "10.4.2", that no machine could have guessed. */
export function freshAddress(network: string): string {
  const rest = Array.from({ length: 4 - network.split(".").length }, () => randomInt(100, 250));
  return [network, ...rest].join(".");
}
