import { unescape as decodeUrlPart } from "node:querystring";

/** A shorter key is a placeholder such as "EMPTY" or "x", and hiding it would spoil ordinary text. */
const LEAST_SECRET_LENGTH = 8;
/** A part of a URL's path or query that is this long is taken for a token, whatever it is called. */
const LEAST_UNNAMED_LENGTH = 16;
const SECRET_NAME = /key|token|secret|sig|pass|auth|code/i;
const HIDDEN = "[key]";

/** Keys and tokens, which an endpoint or a proxy may quote back in an error or even in a reply. */
export class Secrets {
  readonly #spellings: string[];

  constructor(secrets: readonly (string | undefined)[]) {
    const spellings = secrets
      .filter((secret) => secret !== undefined)
      .filter(({ length }) => length >= LEAST_SECRET_LENGTH)
      .flatMap((secret) => [
        secret,
        encodeURIComponent(secret.toWellFormed()),
        JSON.stringify(secret).slice(1, -1),
        secret.replaceAll("/", "\\/"),
      ]);
    // Longest first, so that nothing is left of a secret which holds another.
    this.#spellings = [...new Set(spellings)].sort((one, other) => other.length - one.length);
  }

  hide(text: string): string {
    return this.#spellings.reduce((rest, spelling) => rest.replaceAll(spelling, HIDDEN), text);
  }

  /** A copy, as JSON would give it back. Half a surrogate pair is mended too, since strict readers refuse one. */
  hideIn<Value extends object>(value: Value): Value {
    return JSON.parse(
      JSON.stringify(value, (_, part: unknown) => (typeof part === "string" ? this.hide(part).toWellFormed() : part)),
    );
  }
}

/** What in a URL may let someone in. */
export function secretsInUrl(text: string | undefined): string[] {
  const spelled = text?.includes("://") ? text : `http://${text ?? ""}`;
  if (!URL.canParse(spelled)) return [];
  const { username, password, pathname, searchParams } = new URL(spelled);
  const basic = Buffer.from(`${username}:${password}`).toString("base64");
  const isLong = ({ length }: string): boolean => length >= LEAST_UNNAMED_LENGTH;
  return [
    ...(username || password ? [password || username, basic] : []),
    ...pathname.split("/").filter(isLong),
    ...[...searchParams].filter(([name, value]) => SECRET_NAME.test(name) || isLong(value)).map(([, value]) => value),
  ].flatMap((part) => [part, decodeUrlPart(part)]);
}
