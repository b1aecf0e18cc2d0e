/** A way to spoil what a grader reads. Texts are Latin-1, so that a character is a byte. */
export interface Garbling {
  readonly name: string;
  /** Tried even where each try has to wait for the machine. */
  readonly isEssential?: boolean;
  /** `room` is how many bytes may be added. */
  spoil(valid: string, room: number): string;
}

const AWKWARD = [..."\r\n \t:1\"'\\#/*\0\xffa=,.-{[(<"];
/** Enough for a quadratic parser to show, and too little for it to hold `check` up for minutes. */
const LONGEST_RUN = 40_000;
/** The same for a cubic one. */
const SHORT_RUN = 1500;

/** Each run ends in a mark that few patterns accept, since it is a match that fails late which costs. */
function runs(room: number, longest = LONGEST_RUN): string {
  const length = Math.max(0, Math.min(longest, Math.floor(room / AWKWARD.length) - 3));
  return AWKWARD.map((character) => `${character.repeat(length)}!\n`).join("");
}

const filled = (unit: string, room: number): string => unit.repeat(Math.floor(room / Math.max(1, unit.length)));

/** Shares the room among the places, so that the runs are inside lines that a parser takes for its own. */
const stretched =
  (places: RegExp, unit: string): Garbling["spoil"] =>
  (valid, room) => {
    const run = filled(unit, Math.min(LONGEST_RUN, room / (valid.match(places)?.length ?? 1)));
    return valid.replace(places, (place) => place + run);
  };

const NUMBER = /\b\d+\b/g;
const LAST_NUMBER = /\b\d+\b(?=[^\d\n]*$)/gm;
const JSON_VALUE = /(?<=":\s?)(?:"[^"\n]*"|[\w.-]+)/g;
const FLAT_JSON = /\{[^{}]*\}|\[[^[\]]*\]/g;

/** The milder come first, as the first that a parser fails is the last that it gets. */
export const GARBLINGS: readonly Garbling[] = [
  { name: "short runs before it", spoil: (valid, room) => runs(room, SHORT_RUN) + valid },
  { name: "long runs after it", spoil: (valid, room) => valid + runs(room) },
  { name: "long runs before it", isEssential: true, spoil: (valid, room) => runs(room) + valid },
  { name: "long runs in its place", spoil: (_, room) => runs(room) },
  { name: "its gaps widened", spoil: stretched(/[ \t=]+/g, " ") },
  { name: "its lines lengthened", spoil: stretched(/[^\n](?=\n|$)/g, "a") },
  { name: "its numbers lengthened", spoil: stretched(NUMBER, "9") },
  { name: "its paths deepened", spoil: stretched(/\/(?=\w)/g, "a/") },
  { name: "NUL in its words", spoil: (valid) => valid.replace(/(?<=[/= ]\w+)\b/g, "\0") },
  ...["oops", "-1", "70000", "99999999999999999999", ""].map((number) => ({
    name: `"${number}" for each number`,
    isEssential: number === "oops",
    spoil: (valid: string) => valid.replace(NUMBER, number),
  })),
  ...["oops", "70000"].map((number) => ({
    name: `"${number}" for each line's last number`,
    spoil: (valid: string) => valid.replace(LAST_NUMBER, number),
  })),
  ...["", "null", "[null]", "{}"].map((text) => ({
    name: `"${text}" in its place`,
    isEssential: text === "null",
    spoil: () => text,
  })),
  ...["null", '{"toString":0}'].map((value) => ({
    name: `${value} for each JSON value`,
    spoil: (valid: string) => valid.replace(JSON_VALUE, value),
  })),
  { name: "null for each innermost JSON object", spoil: (valid) => valid.replace(FLAT_JSON, "null") },
  { name: "its lines repeated", spoil: (valid, room) => valid + filled(valid, room) },
  { name: "blank lines up to the limit", spoil: (valid, room) => valid + filled("\n", room) },
];
