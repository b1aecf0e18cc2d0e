// Debian packages as bytes. Nothing is compressed, so they are the same on every host.
import { createHash } from "node:crypto";
import { posix } from "node:path";
import type { FileSpec } from "../files/files.ts";

export interface Package {
  readonly name: string;
  readonly version: string;
  readonly description: string;
  readonly depends?: string;
  /** Text files. Those in /etc are its conffiles. Keep out of /usr/bin and /usr/sbin, whose trigger is slow. */
  readonly files: readonly FileSpec[];
  readonly postinst?: string;
}

const BUILT_AT = Date.UTC(2024, 4, 1) / 1000;
const BLOCK = 512;

export const digest = (algorithm: "md5" | "sha256", content: FileSpec["content"]): string =>
  createHash(algorithm)
    .update(content instanceof Uint8Array ? content : String(content))
    .digest("hex");

export function controlOf({ name, version, depends, description }: Package): string {
  return `Package: ${name}\nVersion: ${version}\nArchitecture: all\nMaintainer: Platform <platform@example.com>
${depends ? `Depends: ${depends}\n` : ""}Description: ${description}\n`;
}

export const conffilesOf = ({ files }: Package): FileSpec[] => files.filter(({ path }) => path.startsWith("/etc/"));

/** Its files other than settings. */
export const payloadOf = ({ files }: Package): FileSpec[] => files.filter(({ path }) => !path.startsWith("/etc/"));

/** Its files, each after the directories above it. */
export function pathsOf({ files }: Package): string[] {
  const line = (path: string): string[] => (path === "/" ? [] : [...line(posix.dirname(path)), path]);
  return [...new Set(files.flatMap(({ path }) => line(path)))];
}

export const md5sumsOf = (one: Package): string =>
  payloadOf(one)
    .map(({ path, content }) => `${digest("md5", content)}  ${path.slice(1)}\n`)
    .join("");

/** What dpkg keeps of it in its info directory, by suffix. */
export function metadataOf(one: Package): FileSpec[] {
  const conffiles = conffilesOf(one).map(({ path }) => `${path}\n`);
  return [
    { path: "md5sums", content: md5sumsOf(one) },
    { path: "conffiles", content: conffiles.join("") },
    { path: "postinst", content: one.postinst, mode: 0o755 },
  ].filter(({ content }) => content);
}

export function debOf(one: Package): Buffer {
  const control = [{ path: "control", content: controlOf(one) }, ...metadataOf(one)];
  const data = pathsOf(one).map((path) => one.files.find((spec) => spec.path === path) ?? { path: `${path}/` });
  return Buffer.concat([
    Buffer.from("!<arch>\n"),
    ...member("debian-binary", Buffer.from("2.0\n")),
    ...member("control.tar", tar(control)),
    ...member("data.tar", tar([{ path: "/" }, ...data])),
  ]);
}

/** Every member here has an even size, and so needs no padding. */
function member(name: string, bytes: Buffer): Buffer[] {
  const head = `${name.padEnd(16)}${`${BUILT_AT}`.padEnd(12)}0     0     100644  ${`${bytes.length}`.padEnd(10)}\`\n`;
  return [Buffer.from(head), bytes];
}

/** A path that ends in a slash is a directory. */
function tar(specs: readonly FileSpec[]): Buffer {
  const blocks = specs.flatMap(({ path, content = "", mode }) => {
    const [head, body, isDirectory] = [Buffer.alloc(BLOCK), Buffer.from(String(content)), path.endsWith("/")];
    const octal = (at: number, digits: number, value: number) =>
      head.write(value.toString(8).padStart(digits, "0"), at);
    head.write(`./${path.replace(/^\//, "")}`, 0, 100);
    octal(100, 7, mode ?? (isDirectory ? 0o755 : 0o644));
    for (const id of [108, 116]) octal(id, 7, 0);
    octal(124, 11, body.length);
    octal(136, 11, BUILT_AT);
    head.write(`        ${isDirectory ? 5 : 0}`, 148);
    head.write("ustar  \0root", 257);
    head.write("root", 297);
    const checksum = head.reduce((sum, byte) => sum + byte, 0);
    head.write(`${checksum.toString(8).padStart(6, "0")}\0`, 148);
    return [head, body, Buffer.alloc((BLOCK - (body.length % BLOCK)) % BLOCK)];
  });
  return Buffer.concat([...blocks, Buffer.alloc(2 * BLOCK)]);
}
