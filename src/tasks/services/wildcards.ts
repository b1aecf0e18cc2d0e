/** With * and ?. A regular expression made of the machine's pattern could take exponential time. */
export function matches(pattern: string, name: string): boolean {
  let [at, read, star, resume] = [0, 0, -1, 0];
  while (read < name.length) {
    if (pattern[at] === "*") [star, resume] = [at++, read];
    else if (pattern[at] === "?" || pattern[at] === name[read]) [at, read] = [at + 1, read + 1];
    else if (star < 0) return false;
    else [at, read] = [star + 1, ++resume];
  }
  return !/[^*]/.test(pattern.slice(at));
}
