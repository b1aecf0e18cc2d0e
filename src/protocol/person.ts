// How the rules differ for a person at a terminal, who takes no steps.

export const SUBMIT_USAGE = `Usage:
  submit             hands in your work
  submit no fault    says that nothing was wrong to begin with
  submit '{...}'     hands in a diagnosis, where the rules ask for one`;

/** The lines about steps and their limits are left out. */
export const rulesForPerson = (systemPrompt: string): string =>
  systemPrompt
    .replace(/^- (Each step runs|A command is stopped after) .*\n/gm, "")
    .replace(" with the steps that are left", "");

/**
 * The command that an agent would have sent. `words` are the arguments as the shell passed them, and `line` is what
 * was typed, if that is known: bash takes the quotes out of bare JSON, which an agent's submit never shows to it.
 */
export function typedSubmit(words: string, line: string): string {
  const isLiteral = words !== "" && /^submit[ \t]+(\{|"[^$`]*$)/.test(line);
  return isLiteral ? line : `submit ${words}`.trim();
}
