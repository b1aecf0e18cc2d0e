import { createPrivateKey, createPublicKey } from "node:crypto";
import { posix } from "node:path";
import { isUsablePath } from "../../graders/access.ts";
import { linesOf } from "../../graders/bounded.ts";
import { demand } from "../../graders/criteria.ts";
import type { Probes } from "../../sandbox/machine.ts";

export interface SshKey {
  /** In OpenSSH's own file format. */
  readonly privateKey: string;
  /** The type and the base64 of the key, with no comment. */
  readonly publicKey: string;
}

const TYPE = "ssh-ed25519";
const PKCS8_PREFIX = Buffer.from("302e020100300506032b657004220420", "hex");

/** The Ed25519 key for 32 bytes. ssh-keygen cannot make a key from a seed. */
export function sshKey(secret: Buffer): SshKey {
  const key = createPrivateKey({ key: Buffer.concat([PKCS8_PREFIX, secret]), format: "der", type: "pkcs8" });
  const point = createPublicKey(key).export({ format: "der", type: "spki" }).subarray(-32);
  const publicBlob = strings(TYPE, point);
  const section = Buffer.concat([Buffer.alloc(8), strings(TYPE, point, Buffer.concat([secret, point]), "")]);
  const padding = Buffer.from([1, 2, 3, 4, 5, 6, 7].slice(0, -section.length & 7));
  const body = Buffer.concat([
    Buffer.from("openssh-key-v1\0"),
    strings("none", "none", ""),
    Buffer.from([0, 0, 0, 1]),
    strings(publicBlob, Buffer.concat([section, padding])),
  ]);
  const armour = (edge: string): string => `-----${edge} OPENSSH PRIVATE KEY-----\n`;
  return {
    privateKey: `${armour("BEGIN")}${body.toString("base64").replace(/.{1,70}/g, "$&\n")}${armour("END")}`,
    publicKey: `${TYPE} ${publicBlob.toString("base64")}`,
  };
}

function strings(...values: (string | Buffer)[]): Buffer {
  return Buffer.concat(
    values.flatMap((value) => {
      const length = Buffer.alloc(4);
      length.writeUInt32BE(Buffer.byteLength(value));
      return [length, Buffer.from(value)];
    }),
  );
}

/** Files can include each other without end. */
const MOST_CONFIG_FILES = 32;
const MOST_PATTERNS = 128;
const NO_PATH = "sshd's configuration names a file that cannot exist.";
const TOO_SPREAD = "sshd's configuration is spread over too many files to check.";

const DUMP_SETTINGS =
  'mkdir /run/sshd && exec /usr/sbin/sshd -T -f config -h /tmp/key -C "user=$0,host=localhost,addr=127.0.0.1"';

/**
 * What the machine's sshd configuration comes to for one user, by a clean sshd. Undefined if sshd would refuse it.
 * `commandLine` is the running sshd's, which may name another file and override what it says.
 */
export async function sshdSettings(
  probes: Probes,
  user: string,
  hostKey: SshKey,
  commandLine: string,
): Promise<Map<string, string> | undefined> {
  const path = / -[46Deq]*f ?(\/\S+)/.exec(commandLine)?.[1] ?? "/etc/ssh/sshd_config";
  const overrides = [...commandLine.matchAll(/ -[46Deq]*o ?(\w+[ =]\S+)/g)].map(([, setting]) => `${setting}\n`);
  const config = overrides.join("") + (await withIncludes(probes, path, { paths: new Set(), patterns: 0 }));
  const { exitCode, stdout } = await probes.observe(["sh", "-c", DUMP_SETTINGS, user], {
    files: { config, key: hostKey.privateKey },
  });
  if (exitCode !== 0) return undefined;
  const settings = new Map<string, string>();
  for (const line of linesOf(stdout, "sshd's settings")) {
    const [name = ""] = line.split(" ", 1);
    const [earlier, value] = [settings.get(name), line.slice(name.length + 1)];
    // A list such as AllowUsers comes one entry a line.
    settings.set(name, earlier === undefined ? value : `${earlier} ${value}`);
  }
  return settings;
}

/** The observer cannot see the machine's files, so they are joined into one. */
async function withIncludes(
  probes: Probes,
  path: string,
  seen: { paths: Set<string>; patterns: number },
): Promise<string> {
  if (seen.paths.has(path)) return "";
  demand(isUsablePath(path), NO_PATH);
  demand(seen.paths.add(path).size <= MOST_CONFIG_FILES, TOO_SPREAD);
  const lines: string[] = [];
  for (const line of ((await probes.files.text(path, 64 << 10)) ?? "").split("\n")) {
    const patterns = /^\s*include[\s=]+(.*)/i.exec(line)?.[1]?.replaceAll('"', "").trim().split(/\s+/);
    if (!patterns) lines.push(line);
    for (const pattern of patterns ?? []) {
      demand(++seen.patterns <= MOST_PATTERNS, TOO_SPREAD);
      for (const included of await glob(probes, pattern)) {
        const text = await withIncludes(probes, included, seen);
        // A Match block ends with the file that it is in.
        lines.push(/^[ \t]*match\b/im.test(text) ? `${text}\nMatch all` : text);
      }
    }
  }
  return lines.join("\n");
}

async function glob({ files }: Probes, pattern: string): Promise<string[]> {
  demand(isUsablePath(`/etc/ssh/${pattern}`), NO_PATH);
  const { dir, base } = posix.parse(posix.resolve("/etc/ssh", pattern));
  const [prefix = "", suffix] = base.split("*");
  const matches = (name: string): boolean =>
    suffix === undefined ? name === base : name.startsWith(prefix) && name.endsWith(suffix);
  return ((await files.list(dir)) ?? []).filter(matches).map((name) => posix.join(dir, name));
}
