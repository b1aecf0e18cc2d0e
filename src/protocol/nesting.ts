/** Of the arrays and objects in a request. Parsing a million levels takes a second, and writing them back fails. */
export const MOST_NESTING = 100;

/** In one pass, and without parsing. Text that is not JSON may get either answer. */
export function nestsDeeperThan(most: number, json: string): boolean {
  let [depth, isInString] = [0, false];
  for (let at = 0; at < json.length; at++) {
    const character = json[at];
    if (character === '"') isInString = !isInString;
    else if (isInString) at += character === "\\" ? 1 : 0;
    else if (character === "]" || character === "}") depth--;
    else if ((character === "[" || character === "{") && ++depth > most) return true;
  }
  return false;
}
