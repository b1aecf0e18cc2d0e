/**
 * What is typed into the agent's bash, and what it writes back. The descriptors are those of init/job-shell.c.
 * Everything here is latin1, one character a byte.
 */

/** Interactive, so that Ctrl-C or an unset variable aborts the command and not the shell. */
export const BASH = ["/bin/bash", "--norc", "--noprofile", "--noediting", "+H", "+o", "history", "-i"];

export const LOGIN = "[ ! -r /etc/profile ] || . /etc/profile; [ ! -r ~/.profile ] || . ~/.profile; PS1= PS2=";

/** Where the shell keeps its commands' stdin between steps. */
export const STDIN_FD = 60;

const STREAMS = "<&60 >&62 2>&63 59<&- 60<&- 61>&- 62>&- 63>&-";

// Each word of ours is a builtin behind a backslash, which no alias or function of that name affects.
const REMEMBER = [
  `\\builtin printf '%s\\0' "$?" "$$" "\${PWD-}"`,
  String.raw`\builtin set +et`,
  String.raw`\builtin unset PROMPT_COMMAND`,
  String.raw`\builtin declare -p`,
  String.raw`\builtin printf '\0'`,
  String.raw`\builtin declare -f`,
  String.raw`\builtin alias -p`,
  String.raw`\builtin umask -p`,
  String.raw`\builtin printf '\0'`,
].join(";");

/**
 * A step is two hooks that bash runs before its next prompt: the command, and then the memo. There an interactive
 * shell keeps its chatter ("[1] 42", "exit") out of stderr. If the first is aborted, the next prompt runs the second.
 */
export function stepScript(command: string, lastStatus: number, step: number): string {
  const restoreStatus = lastStatus ? String.raw`__s(){ \builtin unset -f __s;\builtin return ${lastStatus};};__s;` : "";
  const run =
    String.raw`\builtin unset 'PROMPT_COMMAND[0]';${restoreStatus}` +
    String.raw`\builtin eval -- ${quote(command)} ${STREAMS};\builtin printf '%s ' "$?" >&61`;
  // The mark is printed in two halves, so that `set -v` and `set -x` do not show it early.
  const finish = String.raw`{ ${REMEMBER};} >&61||\builtin exit;\builtin printf %s%s '<step' ${step}'>'`;
  return `${run}\0${finish}`;
}

export const CUE = "\\builtin mapfile -d '' PROMPT_COMMAND<&59\n";

export const markOf = (step: number): string => `<step${step}>`;

export function quote(text: string): string {
  const escaped = text.replace(/[\\']/g, "\\$&").replace(/[^ -~\x80-\xff]/g, (control) => {
    return control === "\n" ? "\\n" : `\\x${control.charCodeAt(0).toString(16).padStart(2, "0")}`;
  });
  return `$'${escaped}'`;
}

export interface Memo {
  readonly status: number;
  readonly pid: number;
  readonly cwd: string;
  /** The hooks were made read-only, so this shell can run no further step. */
  readonly isSpoilt: boolean;
  /** Undefined if there was too much to remember. */
  readonly variables: string | undefined;
  readonly definitions: string | undefined;
}

export function parseMemo(memo: Buffer): Memo {
  const [status = "", pid, cwd = "", variables, definitions, end] = memo.toString("latin1").split("\0", 6);
  const isWhole = end !== undefined;
  return {
    // The hook's own word comes first. It is missing if the command was aborted, and then the shell's own holds.
    status: (Number.parseInt(status, 10) || 0) & 0xff,
    pid: Number(pid),
    cwd: Buffer.from(cwd.slice(0, MOST_PATH_BYTES), "latin1").toString(),
    isSpoilt: /^declare -\S+ PROMPT_COMMAND\b/m.test(variables ?? ""),
    variables: isWhole ? variables : undefined,
    definitions: isWhole ? definitions : undefined,
  };
}

const MOST_PATH_BYTES = 4096;

/** Variables that bash keeps itself, and those that could hang or end the next shell too. */
const NOT_RESTORED =
  /^declare -\S+ (BASH(?!_ENV\b)\w*|COMP_\w+|EPOCH\w+|PS\d|E?UID|PPID|SHELLOPTS|S?RANDOM|SECONDS|LINENO|FUNCNAME|GROUPS|DIRSTACK|PIPESTATUS|HISTCMD|PROMPT_COMMAND|PWD|TMOUT|_)(=|$)/;

/** The command that makes a new shell like the one that wrote the memo. */
export function restoreCommand({ variables = "", definitions = "" }: Memo): string {
  const declarations = variables.split("\n").filter((line) => !NOT_RESTORED.test(line));
  return `{ ${declarations.join("\n")}\n\\builtin eval -- ${quote(definitions)}\n} 2>&-`;
}
