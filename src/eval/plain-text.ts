/** What a terminal would act on, or that reorders a line: controls other than tab and newline, and bidi marks. */
const ACTIVE = /[^\P{Cc}\t\n]|[\p{Bidi_Control}\u2028\u2029]/gu;

/** Spells out control characters, so that text from a machine, a model or a server cannot drive the terminal. */
export function plain(text: string): string {
  return text.replaceAll("\r\n", "\n").replace(ACTIVE, (character) => {
    const code = character.charCodeAt(0);
    return code < 0x100 ? `\\x${hex(code, 2)}` : `\\u${hex(code, 4)}`;
  });
}

/** For a place that has room for one line only, such as a table's cell. */
export function plainLine(text: string): string {
  return plain(text).replaceAll("\n", "\\n").replaceAll("\t", "\\t");
}

/** One line of JSON that is as safe to print: JSON.stringify escapes only the controls below 0x20. */
export function plainJson(value: object): string {
  return JSON.stringify(value).replace(ACTIVE, (character) => `\\u${hex(character.charCodeAt(0), 4)}`);
}

function hex(code: number, digits: number): string {
  return code.toString(16).padStart(digits, "0");
}
