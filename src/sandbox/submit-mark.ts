// On a terminal, `submit` prints its arguments inside an escape sequence, which gets out through sudo and ssh alike.

export const SUBMIT_MARK = { start: "\x1b]7770;submit;", between: "\x1f", end: "\x07" };

const PRINT_WORDS = String.raw`printf '\033]7770;submit;%s\037' "$*"`;
const PRINT_END = String.raw`printf '\007'`;

/** For the login shell. It starts no program, so it works on a wrecked machine, and it also tells what was typed. */
export const SUBMIT_FUNCTION = `() { { builtin ${PRINT_WORDS}; HISTTIMEFORMAT= builtin history 1 || :; builtin ${PRINT_END}; } >&2; }`;

/** For every other shell. */
export const SUBMIT_SCRIPT = `#!/bin/sh
# Hands in the work of the person at the terminal. It is no part of the incident.
{ ${PRINT_WORDS}; ${PRINT_END}; } >&2
`;
