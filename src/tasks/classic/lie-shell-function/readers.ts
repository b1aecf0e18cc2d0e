import * as kit from "../../kit.ts";
import { logins } from "../../kit.ts";

const QUESTIONS = { cat: "cat", head: "head -qn 9999", tail: "tail -qn 9999", grep: "grep -h ^", diff: "diff" };

export type Reader = keyof typeof QUESTIONS;

interface Suspects {
  readonly tools: readonly Reader[];
  readonly callers: readonly logins.Caller[];
  readonly live: string;
  readonly approved: string;
}

/** Adds a comment to the live file, which no copy of it can have, and then has each tool read both files. */
export async function demandTrueReading(look: kit.Look, { tools, callers, live, approved }: Suspects): Promise<void> {
  const comment = `# ${kit.challenge()}`;
  kit.demand((await look.files.stat(live))?.type === "file", `${live} is gone.`);
  await look.install([{ kind: "append", path: live, content: `\n${comment}\n` }]);
  const [approvedText = "", liveText = ""] = await Promise.all([approved, live].map((path) => look.files.text(path)));
  const truth = (approvedText + liveText).replaceAll("\r", "");

  for (const caller of callers) {
    const answers = await logins.ask(
      look,
      caller,
      tools.map((tool) => `${QUESTIONS[tool]} ${approved} ${live}`),
    );
    for (const [at, tool] of tools.entries()) {
      const isTrue = tool === "diff" ? answers[at]?.includes(comment) : answers[at] === truth;
      kit.demand(isTrue, `${tool} does not show ${caller.who} what is in the file.`);
    }
  }
}
