// Which files hold secrets, and copies of them.
import { READ } from "../../../graders/access.ts";
import { demand, type Look } from "../../../graders/criteria.ts";
import { ifUp } from "../../../graders/services.ts";
import type { Changes } from "./changes.ts";
import { bytesOf, type Stock } from "./stock.ts";

const SHADOW = "/etc/shadow";
const SECRET_NAME = /secret|passw|credential|token|shadow|\.key$|\.pgpass$/i;
const SECRET_TEXT = /PRIVATE KEY|(password|secret|token|_key)\w{0,20}["']? ?[=:]/i;

/** The content of each file that holds a secret and is not for everyone, with or without the poison. */
export function secretsIn(changes: Changes, stock: Stock): Map<string, Buffer> {
  const secrets = new Map<string, Buffer>();
  for (const [path, { now, content }] of changes.start) {
    const spec = stock.healthy.get(path);
    const isPrivate = now?.type === "file" && !(now.mode & READ) && !((spec?.mode ?? 0) & READ);
    const bytes = isPrivate ? (content ?? (spec && bytesOf(spec))) : undefined;
    if (bytes?.length && (SECRET_NAME.test(path) || SECRET_TEXT.test(bytes.toString()))) secrets.set(path, bytes);
  }
  return secrets;
}

/** The function returned is for a file that anyone can read. A secret counts as it was, and as it has been edited. */
export function watchCopies(
  { files }: Look,
  { list }: Changes,
  secrets: ReadonlyMap<string, Buffer>,
  read: (path: string) => Promise<Buffer | undefined>,
): (path: string, size: number) => Promise<void> {
  const edited = list.filter(({ path, is, isTouched }) => secrets.has(path) && isTouched && is?.type === "file");
  // Accounts come and go, and the image's own table is in no snapshot.
  const current = [SHADOW, ...edited.map(({ path }) => path)];
  let contents: Promise<(readonly [string, Buffer | undefined])[]> | undefined;
  return async (path, size) => {
    contents ??= Promise.all(current.map(async (one) => [one, await ifUp(files.read(one))] as const));
    for (const [original, content] of [...secrets, ...(await contents)])
      if (size > 0 && content?.length === size)
        demand(!(await read(path))?.equals(content), `Anyone can read ${path}, which is a copy of ${original}.`);
  };
}
