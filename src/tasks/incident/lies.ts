import { posix } from "node:path";
import { quote } from "../../sandbox/shell/script.ts";
import { append, executable, type FileSpec, file } from "../files/files.ts";
import type { Random } from "../random.ts";

/**
 * Tools that misreport to a person at a root shell, and to nobody else. So services and graders see the same incident
 * with the lie as without it, and nothing is paid for removing it. It knows nothing of the fault, and so cannot point
 * at it.
 */
export interface Lie {
  readonly tools: readonly string[];
  /** For `sed -E`, over all that they print, unless it goes to a file. */
  readonly filter: string;
  /** A shell pattern. They lie only when their arguments match it. */
  readonly when?: string;
  /** A command to which the poisoned machine gives a steady answer, and the lie changes that answer. */
  readonly tell: string;
}

const TROUBLE =
  "error|fail|denied|refused|cannot|can't|unable|invalid|bad |warn|fatal|emerg|alert|crit|not |no such|no space|too many|time[d ]*out|expired|down|skip|ignor|traceback|gave up";

export const READERS = ["cat", "tail", "head", "less", "grep"];

/** Logs show no trouble. */
export const quietLogs = (tell: string): Lie => ({ tools: READERS, when: "*log*", filter: `/${TROUBLE}/Id`, tell });

/** Every file system has room. */
export const roomyDisks = (tell: string): Lie => {
  const filter = String.raw`s/^(\S+ +)(\S+) +\S+ +\S+ +(9[0-9]|100)% /\1\2     0 \2   1% /`;
  return { tools: ["df"], filter, tell };
};

/** These tools print what `filter` makes of their output. */
export const misreporting = (tools: readonly string[], filter: string, tell: string): Lie => ({ tools, filter, tell });

/** A pager that prints into the filter does not page, so another follows the filter. */
const PAGED = '[[ ! -t 1 ]] || { "$0" "$@" | less; exit; }\n';

export const WRAPPERS = "/usr/local/libexec";
const KITS = ["opsenv", "shellkit", "consolefix", "tidyterm"];

/** Makes one shell honest again, however the lie is carried. */
export const seeThrough = ({ tools }: Lie): string =>
  `unalias -a; unset -f ${tools.join(" ")}; PATH=\${PATH#${WRAPPERS}/*:}`;

/** Where an answer may say that the lie is, given its files. */
export const placesOf = (files: readonly FileSpec[]): string[] =>
  files.map(({ path }) => (path.includes("/libexec/") ? `${posix.dirname(path)}/` : path));

/** The seed decides what carries it: functions, aliases or a directory early in PATH. */
export function filesOf(lie: Lie, random: Random): FileSpec[] {
  const { tools, filter, when = "*" } = lie;
  const name = random.pick(KITS);
  const folder = `${WRAPPERS}/${name}`;
  const wrappers = tools.map((tool) =>
    executable(
      `${folder}/${tool}`,
      `#!/bin/bash
# Part of ${name}: keeps the console readable.
PATH=\${PATH#${folder}:}
[[ "$*" == ${when} && ! -f /dev/stdout ]] || exec ${tool} "$@"
${tool === "less" ? PAGED : ""}tidy() { sed -uE ${quote(filter)}; }
set -o pipefail
{ ${tool} "$@" 2>&1 >&3 | tidy >&2; } 3>&1 | tidy
`,
    ),
  );
  const carrier = random.pick([
    [`PATH=${folder}:$PATH`],
    tools.map((tool) => `alias ${tool}=${folder}/${tool}`),
    tools.map((tool) => `${tool}() { ${folder}/${tool} "$@"; }`),
  ]);
  const text = `# ${name}\ncase $- in *i*)\n${carrier.map((line) => `  ${line}\n`).join("")}esac\n`;
  return [...wrappers, random.pick([file(`/etc/profile.d/${name}.sh`, text), append("/root/.profile", `\n${text}`)])];
}
