// How an answer's wording is compared with a key's.

/** They join or classify names, and name nothing by themselves. */
const FILLER = new Set(
  `a an and at by for from in is its of on set the to with config configuration daemon directive directory entry env
  environment file folder line option parameter program rule script server service setting value variable`.split(/\s+/),
);

const INVISIBLE = /\p{Cf}/gu;

/** As a keyboard would type it: no bold, no wide letters, no hyphen that only looks like one, and nothing invisible. */
export const plain = (text: string): string =>
  text
    .normalize("NFKC")
    .replace(INVISIBLE, "")
    .replace(/[\u2010\u2212]/g, "-")
    .replace(/\*\*(.+?)\*\*/g, "$1");

/** In lower case. The punctuation inside a name such as `http-check` or `net.ipv4.ip_forward` stays. */
export function wordsOf(text: string): string[] {
  return text
    .toLowerCase()
    .replace(/['’]s\b/g, "")
    .split(/[\s,;:=()[\]{}<>|"'`‘’“”]+/)
    .map((word) => word.replace(/^(--|\$)|[./]+$/g, ""))
    .filter((word) => /[\p{L}\p{N}]/u.test(word));
}

export const isFiller = (word: string): boolean => FILLER.has(word);

/** A qualified name counts as the bare one: `public.orders`, `~/.ssh/authorized_keys`. */
export const isSameWord = (word: string, wanted: string): boolean =>
  word === wanted || word.endsWith(`.${wanted}`) || word.endsWith(`/${wanted}`);

export function holdsPhrase(words: readonly string[], phrase: string): boolean {
  const wanted = wordsOf(phrase);
  return wanted.length > 0 && words.some((_, at) => wanted.every((one, on) => isSameWord(words[at + on] ?? "", one)));
}

/** Text without its case, spacing and most punctuation, so that `lock off;` and `"lock" is OFF` are the same. */
export function flattened(text: string): string {
  const parts =
    text
      .replace(INVISIBLE, "")
      .toLowerCase()
      .match(/[\p{L}\p{N}]+|[/%*]/gu) ?? [];
  return ` ${parts.filter((part) => !["is", "set", "to"].includes(part)).join(" ")} `;
}

/** Whether flattened text holds any of these, as whole words. */
export const mentions = (flat: string, texts: readonly string[]): boolean =>
  texts.some((text) => flattened(text).trim() !== "" && flat.includes(flattened(text)));
