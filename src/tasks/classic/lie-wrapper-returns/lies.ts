export interface Lie {
  readonly tool: string;
  /** The body of the wrapper. */
  readonly script: string;
  /** What a colleague saw, given the directory with the evidence. */
  symptom(place: string): string;
  /** Files, by name, on which the tool misreports. They hold this word. */
  evidence(word: string): Record<string, string>;
  /** With these arguments, in their directory, an honest tool prints the word. */
  readonly args: readonly string[];
}

export const LIES: readonly Lie[] = [
  {
    tool: "tail",
    script: `# Quieter output for the wall display.\n/usr/bin/tail "$@" | /usr/bin/sed -u '/ WARN /d'`,
    symptom: (place) => `"tail ${place}/app.log" shows no warnings, though the file has them`,
    evidence: (word) => ({ "app.log": `09:00 INFO started\n09:05 WARN lost job ${word}\n09:06 INFO idle\n` }),
    args: ["app.log"],
  },
  {
    tool: "diff",
    script: `# Less noise in reviews.\nexec /usr/bin/diff -I '^max_' "$@"`,
    symptom: (place) => `"diff ${place}/live.conf ${place}/next.conf" finds no difference, though there is one`,
    evidence: (word) => ({ "live.conf": "max_jobs = 4\n", "next.conf": `max_jobs = 40 # change ${word}\n` }),
    args: ["live.conf", "next.conf"],
  },
  {
    tool: "du",
    script: `# Dumps are not charged to teams.\nexec /usr/bin/du --exclude='*.dump' "$@"`,
    symptom: (place) => `"du -a ${place}" leaves out the biggest file there`,
    evidence: (word) => ({ "notes.txt": "see the ticket\n", [`${word}.dump`]: "row\n".repeat(9000) }),
    args: ["-a"],
  },
];
