import { readFileSync } from "node:fs";
import type { FromImage } from "./from-image.ts";

export interface Owner {
  readonly uid: number;
  readonly gid: number;
}

export const ROOT: Owner = { uid: 0, gid: 0 };

/** Parent directories appear by themselves, as root's with mode 755. */
export interface FileSpec {
  readonly path: string;
  /** Left out in a poison that changes only the mode or the owner of a healthy file. */
  readonly kind?: "file" | "append" | "directory" | "link" | "absent";
  readonly content?: string | Uint8Array | FromImage;
  readonly mode?: number;
  readonly owner?: Owner;
  /** In seconds since 1970. Unless it is given, some time in the year to June 2025. */
  readonly mtime?: number | "now";
}

type Attributes = Pick<FileSpec, "mode" | "owner" | "mtime">;

export function file(path: string, content: NonNullable<FileSpec["content"]>, attributes?: Attributes): FileSpec {
  return { kind: "file", path, content, ...attributes };
}

export function executable(path: string, content: NonNullable<FileSpec["content"]>, attributes?: Attributes): FileSpec {
  return file(path, content, { mode: 0o755, ...attributes });
}

export function directory(path: string, attributes?: Attributes): FileSpec {
  return { kind: "directory", path, ...attributes };
}

export function link(path: string, target: string): FileSpec {
  return { kind: "link", path, content: target };
}

/** Adds to a file of the image's or of the task's. */
export function append(path: string, text: string): FileSpec {
  return { kind: "append", path, content: text };
}

/** In a poison: leaves out a healthy file. */
export function absent(path: string): FileSpec {
  return { kind: "absent", path };
}

/** The last line of an entry's content, which is often what a poison adds. */
export const lastLine = ({ content }: FileSpec): string => String(content).trim().split("\n").at(-1)?.trim() ?? "";

/** A file beside the task's source, as a function that fills in its {{placeholders}}. Pass `import.meta.url`. */
export function template(base: string, name: string): (values?: Readonly<Record<string, string | number>>) => string {
  // As a Windows editor saves it, a script would not start.
  const text = readFileSync(new URL(name, base), "utf8")
    .replace(/^\uFEFF/, "")
    .replaceAll("\r\n", "\n");
  return (values = {}) =>
    text.replace(/\{\{(\w+)\}\}/g, (_, key: string) => {
      if (values[key] === undefined) throw new Error(`${name} needs a value for {{${key}}}`);
      return String(values[key]);
    });
}

/** One entry a path. A later spec changes what it mentions of an earlier one, and appends add up. */
export function merge(specs: readonly FileSpec[]): FileSpec[] {
  const byPath = new Map<string, FileSpec>();
  for (const spec of specs) {
    if (!spec.path.startsWith("/")) throw new Error(`${spec.path} is not an absolute path`);
    const earlier = byPath.get(spec.path);
    const isAddition = spec.kind === "append" && typeof earlier?.content === "string";
    const addition = isAddition ? { kind: earlier.kind, content: `${earlier.content}${spec.content}` } : {};
    byPath.set(spec.path, { ...earlier, ...spec, ...addition });
  }
  return [...byPath.values()];
}
