/** What a ticket or a file refers to. */

const MOST_OF_A_KIND = 4;

function found(text: string, pattern: RegExp): string[] {
  return [...new Set(Array.from(text.matchAll(pattern), (match) => (match[1] ?? match[0]).trim()))];
}

/** Absolute paths, with their wildcards. The path of a URL is none. */
export function pathsIn(text: string): string[] {
  const paths = found(text, /(?<![\w/.~$}*)\]])(?:\/[\w.@+*-]{1,100}){1,16}/g).map((path) => path.replace(/\.+$/, ""));
  return [...new Set(paths)];
}

export function urlsIn(ticket: string): string[] {
  const urls = found(ticket, /(?:https?:\/\/|\b(?:localhost|\d+\.\d+\.\d+\.\d+):\d+)[^\s'"`)<>]*/g);
  return urls.map((url) => url.replace(/[.,;:]+$/, "")).slice(0, MOST_OF_A_KIND);
}

export function hostNamesIn(ticket: string): string[] {
  const names = found(ticket, /(?<![\w/.-]|\w@)(?:https?:\/\/)?((?:[a-z][a-z\d-]*\.)+[a-z]{2,})(?![\w-])/g);
  return names
    .filter((name) => !/\.(conf|cfg|log|csv|json|txt|sh|py|md|pem|crt|key|so|db)$/.test(name))
    .slice(0, MOST_OF_A_KIND);
}

/** Text that is set off as a command: in backticks or quotes, on an indented line, or after "try:". */
export function commandsIn(ticket: string): string[] {
  const patterns = [
    /`([^`\n]+)`/g,
    /^(?: {2,}|\t|\$ )(.+)$/gm,
    /\(try:? ([^\n]+?)\)(?=[\s.,;]|$)/g,
    /"([^"\n]+ [-/][^"\n]+)"/g,
  ];
  const quoted = patterns.flatMap((pattern) => found(ticket, pattern));
  return [...new Set(quoted)].filter((text) => /^[a-z/][\w/.-]*( |$)/.test(text)).slice(0, MOST_OF_A_KIND);
}

export function wordsIn(text: string): Set<string> {
  return new Set(found(text, /\w+(?:[.-]\w+)*/g));
}
