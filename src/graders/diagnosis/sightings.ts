// Which causes the agent has had before its eyes.
import { all, type Fault } from "./key.ts";
import { flattened, mentions } from "./words.ts";

/** A file's name, with its directory's if it is a plain word: every `sv status` says "run". */
const nameOf = (place: string): string => /[^/]+\/[a-z]+(?=\/?$)|[^/]+(?=\/?$)/.exec(place)?.[0] ?? place;

/** A place that could be guessed is not seen until its value is. */
const signsOf = ({ signal, detail, where }: Fault): string[] => [
  signal,
  ...(detail ? all(detail) : all(where).map(nameOf)),
];

export function faultsShown(faults: readonly Fault[], output: string, command: string): Fault[] {
  if (faults.length === 0) return [];
  const [shown, typed] = [flattened(output), flattened(command)];
  let lines: string[] | undefined;
  // The last line with the sign, since a heading comes before what it announces.
  const isEcho = (sign: string): boolean => {
    if (!mentions(typed, [sign])) return false;
    lines ??= output.split("\n").map(flattened);
    const wanted = flattened(sign);
    return typed.includes(lines.findLast((line) => line.includes(wanted)) ?? wanted);
  };
  return faults.filter((fault) => signsOf(fault).some((sign) => mentions(shown, [sign]) && !isEcho(sign)));
}
