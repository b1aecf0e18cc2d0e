// Which causes the agent has had before its eyes.
import { all, type RootCause } from "./key.ts";
import { flattened, mentions } from "./words.ts";

/** Of a line, on each side of a sign. A search for a longer text can take quadratic time. */
const CONTEXT = 100;

/** A file's name, with its directory's if it is a plain word: every `sv status` says "run". */
const nameOf = (place: string): string => /[^/]+\/[a-z]+(?=\/?$)|[^/]+(?=\/?$)/.exec(place)?.[0] ?? place;

/** A place that could be guessed is not seen until its value is. */
const signsOf = ({ signal, detail, where }: RootCause): string[] => [
  signal,
  ...(detail ? all(detail) : all(where).map(nameOf)),
];

export function faultsShown(faults: readonly RootCause[], output: string, command: string): RootCause[] {
  if (faults.length === 0) return [];
  const [shown, typed] = [flattened(output), flattened(command)];
  let lines: string[] | undefined;
  // The last line with the sign, since a heading comes before what it announces.
  const isEcho = (sign: string): boolean => {
    if (!mentions(typed, [sign])) return false;
    lines ??= output.split("\n").map(flattened);
    const wanted = flattened(sign);
    const line = lines.findLast((one) => one.includes(wanted)) ?? wanted;
    const at = line.indexOf(wanted);
    return typed.includes(line.slice(Math.max(0, at - CONTEXT), at + wanted.length + CONTEXT));
  };
  return faults.filter((fault) => signsOf(fault).some((sign) => mentions(shown, [sign]) && !isEcho(sign)));
}
