// A git history as the bytes of one pack. Running git for it would add to every reset.
import { createHash } from "node:crypto";
import { deflateSync } from "node:zlib";

export interface GitFile {
  readonly text: string;
  readonly isExecutable?: boolean;
}

export interface GitCommit {
  readonly message: string;
  /** As in "Name <address>". */
  readonly author: string;
  /** In seconds since 1970. */
  readonly at: number;
  /** By path. Undefined removes the file. */
  readonly changes: ReadonlyMap<string, GitFile | undefined>;
}

/** Never changed once made, so that commits share all that they do not touch. */
type Folder = ReadonlyMap<string, Folder | GitFile>;

const TYPES = { commit: 1, tree: 2, blob: 3 };
const sha1 = (...parts: (Buffer | string)[]): Buffer =>
  parts.reduce((hash, part) => hash.update(part), createHash("sha1")).digest();

function words(...numbers: number[]): Buffer {
  const bytes = Buffer.alloc(4 * numbers.length);
  for (const [at, number] of numbers.entries()) bytes.writeUInt32BE(number, 4 * at);
  return bytes;
}

function withFile(folder: Folder, [name = "", ...rest]: readonly string[], file: GitFile | undefined): Folder {
  const [copy, below] = [new Map(folder), folder.get(name)];
  const entry = rest.length === 0 ? file : withFile(below instanceof Map ? below : new Map(), rest, file);
  if (!entry || (entry instanceof Map && entry.size === 0)) copy.delete(name);
  else copy.set(name, entry);
  return copy;
}

/** The type and the size, seven bits at a time after the first four. */
function headerOf(type: keyof typeof TYPES, size: number): Buffer {
  const bytes = [(TYPES[type] << 4) | (size & 15)];
  for (let left = size >> 4; left > 0; left >>= 7) bytes.push(left & 127);
  return Buffer.from(bytes.map((byte, at) => (at < bytes.length - 1 ? byte | 128 : byte)));
}

/** The oldest commit first. The index is of version 1, which needs no checksums. */
export function packOf(commits: readonly GitCommit[]): { head: string; pack: Buffer; index: Buffer } {
  const objects = new Map<string, Buffer>();
  const ids = new Map<Folder | GitFile, Buffer>();
  const store = (type: keyof typeof TYPES, body: Buffer): Buffer => {
    const id = sha1(`${type} ${body.length}\0`, body);
    objects.set(
      id.toString("hex"),
      Buffer.concat([headerOf(type, body.length), deflateSync(body, { level: 1, memLevel: 4 })]),
    );
    return id;
  };
  const idOf = (entry: Folder | GitFile): Buffer => {
    const id =
      ids.get(entry) ?? ("text" in entry ? store("blob", Buffer.from(entry.text)) : store("tree", listing(entry)));
    ids.set(entry, id);
    return id;
  };
  const listing = (folder: Folder): Buffer => {
    const rows = [...folder].map(([name, entry]) => {
      const mode = "text" in entry ? (entry.isExecutable ? "100755" : "100644") : "40000";
      return { order: "text" in entry ? name : `${name}/`, bytes: [Buffer.from(`${mode} ${name}\0`), idOf(entry)] };
    });
    return Buffer.concat(rows.sort((one, other) => (one.order < other.order ? -1 : 1)).flatMap(({ bytes }) => bytes));
  };

  let [root, head]: [Folder, string] = [new Map(), ""];
  for (const { message, author, at, changes } of commits) {
    for (const [path, file] of changes) root = withFile(root, path.split("/"), file);
    const who = `${author} ${at} +0000`;
    const text = `tree ${idOf(root).toString("hex")}\n${head && `parent ${head}\n`}author ${who}\ncommitter ${who}\n\n${message}\n`;
    head = store("commit", Buffer.from(text)).toString("hex");
  }
  return { head, ...packed(objects) };
}

function packed(objects: ReadonlyMap<string, Buffer>): { pack: Buffer; index: Buffer } {
  const sorted = [...objects].sort(([one], [other]) => (one < other ? -1 : 1));
  const body = Buffer.concat([Buffer.from("PACK"), words(2, objects.size), ...sorted.map(([, bytes]) => bytes)]);
  let offset = 12;
  const rows = sorted.flatMap(([id, { length }]) => {
    offset += length;
    return [words(offset - length), Buffer.from(id, "hex")];
  });
  const firsts = sorted.map(([id]) => Number.parseInt(id.slice(0, 2), 16));
  const fanOut = Array.from({ length: 256 }, (_, byte) => firsts.filter((first) => first <= byte).length);
  const index = Buffer.concat([words(...fanOut), ...rows, sha1(body)]);
  return { pack: Buffer.concat([body, sha1(body)]), index: Buffer.concat([index, sha1(index)]) };
}
