import { matches } from "./wildcards.ts";

/** Whether one of the names fits sshd's patterns, and none fits one that is negated. */
export function isListed(patterns: readonly string[], names: readonly string[]): boolean {
  const fits = (pattern: string): boolean => names.some((name) => matches(pattern.split("@", 1)[0] ?? "", name));
  return patterns.some(fits) && !patterns.some((pattern) => pattern.startsWith("!") && fits(pattern.slice(1)));
}

/** Whether sshd's lists of users and groups let this person in. `values` gives the entries of one setting. */
export function admits(
  values: (setting: string) => readonly string[],
  name: string,
  groups: readonly string[],
): boolean {
  const passes = (kind: string, names: readonly string[]): boolean => {
    const [allowed, denied] = [values(`allow${kind}`), values(`deny${kind}`)];
    return !isListed(denied, names) && (allowed.length === 0 || isListed(allowed, names));
  };
  return passes("users", [name]) && passes("groups", [name, ...groups]);
}
