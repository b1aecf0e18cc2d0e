import { readFileSync, statSync } from "node:fs";

const MOST_BYTES = 1024 * 1024;

/** Reads the variables in `wanted` from a .env file. A missing file is empty, unless it is `required`. */
export function readDotenv(path: string, wanted: readonly string[], required: boolean): Map<string, string> {
  const stats = statSync(path, { throwIfNoEntry: false });
  // A folder named .env is usually a Python virtual environment.
  if (!stats?.isFile()) {
    if (required) throw new Error(`${path} ${stats ? "is not a file" : "does not exist"}.`);
    return new Map();
  }
  if (stats.size > MOST_BYTES) throw new Error(`${path} is over the limit of ${MOST_BYTES} bytes.`);
  return parseDotenv(decode(readFileSync(path)), wanted, path);
}

/** Windows PowerShell's `>` writes UTF-16, which shows in the zero bytes of ASCII text even without a mark. */
function decode(bytes: Buffer): string {
  const [first, second] = bytes;
  if ((first === 0xff && second === 0xfe) || second === 0) return new TextDecoder("utf-16le").decode(bytes);
  if ((first === 0xfe && second === 0xff) || first === 0) return new TextDecoder("utf-16be").decode(bytes);
  return bytes.toString();
}

const ASSIGNMENT = /^(?:(?:export|set)\s+|\$env:)?([a-z_][\w.-]*)\s*([=:]?)(.*)$/is;

/** Each opening quote and its closing one. Editors curl quotes as they are typed. */
const QUOTES: Record<string, string> = { '"': '"', "'": "'", "`": "`", "“": "”", "‘": "’" };

/**
 * Lines about other variables belong to other programs and are skipped, however they are written.
 * Errors name the line and never quote it, since it may hold a key.
 */
function parseDotenv(text: string, wanted: readonly string[], path: string): Map<string, string> {
  const values = new Map<string, string>();
  const lines = text.replace(/[\u200b\ufeff]/g, "").split(/\r\n?|\n/);
  for (const [index, line] of lines.entries()) {
    const [, spelled = "", sign, rest = ""] = ASSIGNMENT.exec(line.trim()) ?? [];
    const name = spelled.toUpperCase();
    if (!wanted.includes(name)) continue;
    const problem = (what: string) => new Error(`${path}, line ${index + 1}: ${name} ${what}.`);
    if (!sign) throw problem("needs = before its value");
    const value = unquote(rest);
    if (value === undefined) throw problem("has a quote that is not closed, or text after the closing one");
    if (/^\$\w|\$[{(]/.test(value)) throw problem("refers to another variable or a command; write out its value");
    values.set(name, value);
  }
  return values;
}

function unquote(written: string): string | undefined {
  const text = written.trim();
  const closing = QUOTES[text.charAt(0)];
  if (!closing) return written.replace(/\s#.*/s, "").trim();
  const end = text.indexOf(closing, 1);
  return end > 0 && /^\s*;?\s*(#.*)?$/s.test(text.slice(end + 1)) ? text.slice(1, end).trim() : undefined;
}
