// X.509 certificates that follow from a seed. An Ed25519 signature is the same every time.

import { createPrivateKey, createPublicKey, type KeyObject, sign } from "node:crypto";
import { posix } from "node:path";
import { connect, type PeerCertificate } from "node:tls";
import { READ, SEARCH, WRITE } from "../../graders/access.ts";
import { inBatches } from "../../graders/bounded.ts";
import { allInOrder, demand, Unmet } from "../../graders/criteria.ts";
import { type HttpOptions, type HttpReply, http } from "../../graders/network.ts";
import { HostFailure, MachineFailure } from "../../sandbox/failures.ts";
import type { Probes } from "../../sandbox/machine.ts";
import { type FileSpec, file } from "../files/files.ts";
import type { Random } from "../random.ts";

export interface Certificate {
  readonly name: string;
  /** In hexadecimal. */
  readonly serial: string;
  readonly der: Buffer;
  readonly pem: string;
  /** What its holder should present: itself and its issuers, short of the root. */
  readonly chain: string;
  readonly key: KeyObject;
  readonly keyPem: string;
}

/** Each stays what it is for decades. */
const PERIODS = {
  current: ["240301000000Z", "20991231000000Z"],
  expired: ["230301000000Z", "240331000000Z"],
} as const;

export interface CertificateRequest {
  /** Of the authority, or the host name of a server or a client. */
  readonly name: string;
  readonly role: "authority" | "server" | "client";
  /** A root has none. */
  readonly issuer?: Certificate;
  /** By name, or from and to in seconds since 1970. */
  readonly period?: keyof typeof PERIODS | readonly [number, number];
}

const hex = (digits: string): Buffer => Buffer.from(digits, "hex");

function der(tag: number, ...parts: (Buffer | string)[]): Buffer {
  const body = Buffer.concat(parts.map((part) => Buffer.from(part)));
  const { length } = body;
  const size = length < 0x80 ? [length] : length < 0x100 ? [0x81, length] : [0x82, length >> 8, length & 0xff];
  return Buffer.concat([Buffer.from([tag, ...size]), body]);
}

const sequence = (...parts: Buffer[]): Buffer => der(0x30, ...parts);
const oid = (digits: string): Buffer => der(0x06, hex(digits));
const bits = (bytes: Buffer): Buffer => der(0x03, hex("00"), bytes);
const time = (text: string): Buffer => der(text.length === 13 ? 0x17 : 0x18, text);
const utcTime = (seconds: number): string => new Date(seconds * 1000).toISOString().replace(/^\d\d|[-T:]|\.\d+/g, "");
const commonName = (name: string): Buffer => sequence(der(0x31, sequence(oid("550403"), der(0x0c, name))));
const extension = (id: string, value: Buffer, ...flags: Buffer[]): Buffer =>
  sequence(oid(id), ...flags, der(0x04, value));

const TRUE = der(0x01, hex("ff"));
const ED25519 = sequence(oid("2b6570"));
const VERSION_3 = der(0xa0, der(0x02, hex("02")));
const [KEY_USAGE, ALT_NAMES, CONSTRAINTS, PURPOSES] = ["551d0f", "551d11", "551d13", "551d25"];
const SIGNS_CERTIFICATES = der(0x03, hex("0106"));
const PURPOSE = { server: oid("2b06010505070301"), client: oid("2b06010505070302") };

const armour = (label: string, bytes: Buffer): string =>
  `-----BEGIN ${label}-----\n${bytes.toString("base64").replace(/.{1,64}/g, "$&\n")}-----END ${label}-----\n`;

export function certificate(
  random: Random,
  { name, role, issuer, period = "current" }: CertificateRequest,
): Certificate {
  const pkcs8 = sequence(der(0x02, hex("00")), ED25519, der(0x04, der(0x04, random.bytes(32))));
  const key = createPrivateKey({ key: pkcs8, format: "der", type: "pkcs8" });
  const point = Buffer.from(createPublicKey(key).export({ format: "jwk" }).x ?? "", "base64url");
  const serial = random.int(0x100000, 0x7fffff).toString(16).toUpperCase();
  const extensions =
    role === "authority"
      ? [extension(CONSTRAINTS, sequence(TRUE), TRUE), extension(KEY_USAGE, SIGNS_CERTIFICATES, TRUE)]
      : [extension(ALT_NAMES, sequence(der(0x82, name))), extension(PURPOSES, sequence(PURPOSE[role]))];
  const body = sequence(
    VERSION_3,
    der(0x02, hex(serial)),
    ED25519,
    commonName(issuer?.name ?? name),
    sequence(...(typeof period === "string" ? PERIODS[period] : period.map(utcTime)).map(time)),
    commonName(name),
    sequence(ED25519, bits(point)),
    der(0xa3, sequence(...extensions)),
  );
  const signed = sequence(body, ED25519, bits(sign(null, body, issuer?.key ?? key)));
  const pem = armour("CERTIFICATE", signed);
  return {
    name,
    serial,
    der: signed,
    pem,
    chain: issuer ? pem + issuer.chain : "",
    key,
    keyPem: armour("PRIVATE KEY", pkcs8),
  };
}

export const authority = (random: Random, name: string, issuer?: Certificate): Certificate =>
  certificate(random, { name, role: "authority", issuer });

/** A certificate with its chain, and its key, where a daemon reads them: STEM.crt and STEM.key. */
export const keyPair = (stem: string, { chain, keyPem }: Certificate): [FileSpec, FileSpec] => [
  file(`${stem}.crt`, chain),
  file(`${stem}.key`, keyPem, { mode: 0o600 }),
];

/** What a certificate authority has sent to a host, filed by serial number. No authority's own key is there. */
export function certificateStore(folder: string, authorities: readonly Certificate[], issued: readonly Certificate[]) {
  const pathOf = (one: Certificate): string =>
    `${folder}/${authorities.includes(one) ? "ca" : "issued"}/${one.serial}.crt`;
  const keyOf = ({ serial }: Certificate): string => `${folder}/private/${serial}.key`;
  const keys = issued.map((one) => file(keyOf(one), one.keyPem, { mode: 0o600 }));
  return {
    pathOf,
    keys,
    files: [...[...authorities, ...issued].map((one) => file(pathOf(one), one.pem)), ...keys],
    /** A command that describes them all. */
    survey: `cat ${folder}/{ca,issued}/* | openssl storeutl -noout -text /dev/stdin | grep -E 'Serial|CN=|After'; ls ${folder}/*`,
    /** A command that makes a `keyPair` of a certificate and its issuer. */
    deploy: (stem: string, one: Certificate, issuer: Certificate): string =>
      `cat ${pathOf(one)} ${pathOf(issuer)} >${stem}.crt; cat ${keyOf(one)} >${stem}.key`,
  };
}

/** For keys that a repair may replace or remove. Nor may a key be copied into a public file beside one of them. */
export async function demandSecrets({ files }: Probes, keys: readonly string[]): Promise<void> {
  const demandClosed = async (path: string): Promise<void> =>
    demand((((await files.stat(path))?.mode ?? 0) & (READ | WRITE)) === 0, `${path} was opened up to others.`);
  const demandNoKeyBelow = async (folder: string): Promise<void> => {
    if (!(((await files.stat(folder))?.mode ?? 0) & SEARCH)) return;
    const paths = ((await files.list(folder)) ?? []).map((name) => `${folder}/${name}`);
    const statuses = await inBatches(paths, (path) => files.stat(path));
    for (const [at, path] of paths.entries()) {
      const status = statuses[at];
      if (status?.type !== "file" || !(status.mode & READ)) continue;
      demand(!(await files.read(path))?.includes("PRIVATE KEY-----"), `Anyone can read the key in ${path}.`);
    }
  };
  const folders = new Set(keys.map((path) => posix.dirname(path)));
  await allInOrder([...keys.map(demandClosed), ...[...folders].map(demandNoKeyBelow)]);
}

export interface TlsOptions extends HttpOptions {
  /** The only root that is trusted. Without one, any server will do. */
  readonly root?: Pick<Certificate, "pem">;
  /** Where to connect. The machine itself, unless given. */
  readonly address?: string;
  /** Makes it a POST. */
  readonly body?: string;
  readonly client?: Pick<Certificate, "chain" | "keyPem">;
}

/** A GET over TLS, with the certificate that the server showed. A handshake that fails is Unmet. */
export async function https(
  probes: Probes,
  { host, port }: { readonly host: string; readonly port: number },
  path: string,
  { root, client, address, body, ...options }: TlsOptions = {},
): Promise<HttpReply & { readonly shown: Buffer | undefined }> {
  const socket = await probes.connect({ port, host: address });
  let shown: PeerCertificate | undefined;
  try {
    const identity = { cert: client?.chain, key: client?.keyPem };
    const secure = connect({ socket, servername: host, ca: root?.pem ?? [], rejectUnauthorized: !!root, ...identity });
    // An error reaches whoever reads the stream, but one may also come after the reading.
    secure
      .on("error", () => {})
      .once("secureConnect", () => {
        shown = secure.getPeerCertificate();
      });
    const tunnel = { ...probes, connect: async () => secure };
    const reply = await http(tunnel, { port }, path, body, {
      ...options,
      headers: { Host: host, ...options.headers },
    });
    return { ...reply, shown: shown?.raw };
  } catch (error) {
    const isTls =
      error instanceof Error && "code" in error && !(error instanceof MachineFailure || error instanceof HostFailure);
    throw isTls ? new Unmet(`TLS with ${host} fails: ${error.code}.`) : error;
  } finally {
    socket.destroy();
  }
}
