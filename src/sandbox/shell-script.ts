/**
 * What is typed into the agent's bash, and what it writes back. The descriptors are those of init/job-shell.c.
 * Everything here is latin1, one character a byte.
 */

/** Interactive, so that Ctrl-C or an unset variable aborts the command and not the shell. */
export const BASH = ["/bin/bash", "--norc", "--noprofile", "--noediting", "+H", "+o", "history", "-i"];

export const LOGIN = "[ ! -r /etc/profile ] || . /etc/profile; [ ! -r ~/.profile ] || . ~/.profile; PS1= PS2=";

const STREAMS = "<&60 >&62 2>&63 60<&- 61>&- 62>&- 63>&-";

// Each word of ours is a builtin behind a backslash, which no alias or function of that name affects.
const REMEMBER = [
  `\\builtin printf '%s\\0' "$?" "$$" "\${PWD-}"`,
  String.raw`\builtin set +e`,
  String.raw`\builtin declare -p`,
  String.raw`\builtin printf '\0'`,
  String.raw`\builtin declare -f`,
  String.raw`\builtin alias -p`,
  String.raw`\builtin umask -p`,
  String.raw`\builtin printf '\0'`,
].join(";");

/**
 * The command runs as PROMPT_COMMAND, where bash keeps an interactive shell's chatter ("[1] 42", "exit") out of stderr.
 * The empty line ends whatever an unclosed quote left open in the parser.
 */
export function stepScript(command: string, lastStatus: number, step: number): string {
  const restoreStatus = lastStatus ? String.raw`__s(){ \builtin unset -f __s;\builtin return ${lastStatus};};__s;` : "";
  const hook =
    String.raw`\builtin unset PROMPT_COMMAND;\builtin printf ! >&61;${restoreStatus}` +
    String.raw`\builtin eval -- ${quote(command)} ${STREAMS};\builtin printf '%s ' "$?" >&61`;
  // The mark is printed in two halves, so that `set -v` and `set -x` do not show it early.
  const finish = String.raw`{ ${REMEMBER};} >&61||\builtin exit;\builtin printf %s%s '<step' ${step}'>'`;
  return `PROMPT_COMMAND=${quote(hook)}\n\n${finish}\n`;
}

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
  /** Undefined if there was too much to remember. */
  readonly variables: string | undefined;
  readonly definitions: string | undefined;
}

/** Undefined if the command was never begun. */
export function parseMemo(memo: Buffer): Memo | undefined {
  const [status = "", pid, cwd = "", variables, definitions, end] = memo.toString("latin1").split("\0", 6);
  if (!status.startsWith("!")) return undefined;
  const isWhole = end !== undefined;
  return {
    // The hook's own word comes first. It is missing if the command was aborted, and then the shell's own holds.
    status: (Number.parseInt(status.slice(1), 10) || 0) & 0xff,
    pid: Number(pid),
    cwd: Buffer.from(cwd.slice(0, MOST_PATH_BYTES), "latin1").toString(),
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
