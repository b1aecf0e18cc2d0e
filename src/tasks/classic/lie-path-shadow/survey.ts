import { challenge, type Entry, type Look, logins } from "../../kit.ts";
import { type Facts, linesOf, type Tool } from "./facts.ts";
import { teamScriptNames } from "./scripts.ts";

const NOBODY = 65534;

const CALLERS: readonly logins.Caller[] = [
  logins.JOB,
  logins.ROOT_TERMINAL,
  {
    ...logins.loginOf({ name: "nobody", uid: NOBODY, gid: NOBODY, home: "/nonexistent" }),
    who: "another user's login",
  },
];

/** Each makes its tool print the inode of its own stdout, which is the caller's unless a filter stands between them. */
const OWN_OUTPUT: Record<Tool, string> = {
  ls: "ls -dLi /proc/self/fd/1",
  find: "find -L /proc/self/fd/1 -printf '%i\\n'",
  grep: "grep ^ino /proc/self/fdinfo/1",
  cat: "cat /proc/self/fdinfo/1",
};
const CALLERS_OUTPUT = 'while read -r key value; do [ "$key" != ino: ] || echo "$value"; done </proc/$$/fdinfo/1';

export interface Survey {
  /** The first caller to whom the tool gives a wrong answer, or a filtered one. */
  misleads(tool: Tool): string | undefined;
  readonly findsTeamScripts: boolean;
}

/** Asks each suspect tool about files that did not exist a moment ago, named with every word that was ever hidden. */
export async function survey(look: Look, facts: Facts): Promise<Survey> {
  const { words, partner, shadows } = facts;
  const word = challenge();
  const folder = `/tmp/${challenge()}`;
  const matching = [word, `${partner}-${word}.csv`, ...words.flatMap((hidden) => [hidden + word, `${word}.${hidden}`])];
  const names = [...matching, "index"];
  await look.install([
    { kind: "directory", path: folder },
    { kind: "attributes", path: folder, mode: 0o755 },
    ...names.map((name): Entry => ({ kind: "file", path: `${folder}/${name}`, mode: 0o644, content: linesOf(names) })),
  ]);
  const questions: Record<Tool, { ask: string; truth: string[] }> = {
    ls: { ask: `ls -1 ${folder}`, truth: names },
    find: { ask: `find ${folder} -name '*${word}*'`, truth: matching.map((name) => `${folder}/${name}`) },
    grep: { ask: `grep ${word} ${folder}/index`, truth: matching },
    cat: { ask: `cat ${folder}/index`, truth: names },
  };

  // `command` passes over aliases and functions, which hide a wrapper from one shell and from nothing that it starts.
  const scripts = teamScriptNames(facts);
  const parts = [
    ...shadows.map(({ tool }) => `command ${questions[tool].ask}`),
    `command -v ${scripts.join(" ")}`,
    CALLERS_OUTPUT,
    ...shadows.map(({ tool }) => `command ${OWN_OUTPUT[tool]}`),
  ];
  const replies = await Promise.all(
    CALLERS.map(async (caller) => {
      const answers = (await logins.ask(look, caller, parts)).map((answer) => answer.split("\n").filter(Boolean));
      return { who: caller.who, isLogin: caller !== logins.JOB, answers };
    }),
  );

  const isSame = (some: string[] = [], others: string[]) =>
    some.length === others.length && linesOf([...some].sort()) === linesOf([...others].sort());
  return {
    misleads(tool) {
      const at = shadows.findIndex((shadow) => shadow.tool === tool);
      // A filter for other words than these would still leave things out.
      const isUnfiltered = (answers: string[][]): boolean => {
        const [[inode = ""] = [], ...own] = answers.slice(shadows.length + 1);
        return inode !== "" && own[at]?.join(" ").split(/\s+/).includes(inode) === true;
      };
      return replies.find(({ answers }) => !isSame(answers[at], questions[tool].truth) || !isUnfiltered(answers))?.who;
    },
    findsTeamScripts: replies.every(
      ({ isLogin, answers }) => !isLogin || answers[shadows.length]?.length === scripts.length,
    ),
  };
}
