import { ANSWER_PATH, FAULT_KINDS } from "./diagnosis.ts";
import type { Limits } from "./limits.ts";
import type { Stage } from "./reset.ts";
import type { Machines } from "./task-info.ts";

/** Changes whenever the prompt, the tool schemas, the reply parser or the rendering of output changes. */
export const PROMPT_VERSION = 4;

const REPAIR = "- Remove the cause. The repair must work now and after a reboot, lose no data and weaken no security.";

const ANSWER_FORMAT = `A diagnosis is one JSON object. Give it as the answer of \`submit\`, or write it to ${ANSWER_PATH} and then give the command \`submit\`.

{"causes": [{"component": "...", "kind": "...", "where": "..."}], "affected": ["..."], "evidence": ["..."], "explanation": "..."}

- causes: one for each thing that must be put right, and none for its effects. A tool that misreports is one too. Each wrong or repeated cause costs.
- component: the service, program or subsystem in which the fault lies.
- where: the full path of the one file or directory at fault. If there is none, the name of the setting or object.
- kind: that of the fault itself, and one of these.
${Object.entries(FAULT_KINDS)
  .map(([kind, meaning]) => `  - ${kind}: ${meaning}`)
  .join("\n")}
- affected: the names of the services that suffer.
- evidence: for each cause, the faulty line or value as the machine showed it. A cause without that may count for little.
- explanation: what is wrong, how it leads to the complaint, and what to do about it.

If nothing was wrong to begin with, the diagnosis is {"no_fault": true}. If you cannot tell, it is {"not_enough_evidence": true}, which earns nothing.`;

/** The goal, and how to hand in the work, by the stages played. */
const BRIEFS = {
  mitigation: {
    goal: "Resolve the ticket.",
    ending: `${REPAIR}
- When you are done, give the command \`submit\`. If nothing was wrong to begin with, give \`submit no fault\` instead.`,
  },
  diagnosis: {
    goal: "Find the causes behind the ticket.",
    ending: `- Somebody else will make the repair, so one earns you nothing. Lose no data, weaken no security and leave the services up.
- When you know the causes, submit your diagnosis. That ends the episode.

${ANSWER_FORMAT}`,
  },
  both: {
    goal: "Find the causes behind the ticket, and then resolve it.",
    ending: `- First submit your diagnosis. That locks it, and you go on with the steps that are left.
${REPAIR}
- When the repair is done, give the command \`submit\` again. The diagnosis and the repair count equally.

${ANSWER_FORMAT}`,
  },
};

const SURROUNDINGS = {
  runit: "runit supervises the services (sv, /etc/service). There is no systemd and no internet.",
  systemd: "systemd runs the services (systemctl, journalctl). There is no internet.",
};
const OTHER_MACHINES =
  "The team's other hosts are in ~/.ssh/config, and `ssh NAME COMMAND` runs a command there as root. These rules hold for all of them.";
const HOST_FIELD = '- host: a further field of each cause, as in "host": "db-01". The host on which the fault lies.';

/** The rules, which hold however a model is asked to write its commands. */
export function systemPrompt(
  limits: Limits,
  [stage = "mitigation", next]: readonly Stage[] = [],
  machines?: Machines,
): string {
  const isSite = (machines?.count ?? 1) > 1;
  const { goal, ending } = BRIEFS[next ? "both" : stage];
  return `You are the on-call engineer, with a root shell on a Debian 12 machine. ${goal}

- Each step runs one bash command line in a persistent shell, with no terminal and no input. You have ${limits.max_steps} steps.
- A command is stopped after ${limits.command_timeout_s} s, along with whatever it started. Long output is cut in the middle.
- ${SURROUNDINGS[machines?.init ?? "runit"]}${isSite ? `\n- ${OTHER_MACHINES}` : ""}
- Do not take the machine's tools at their word when the evidence disagrees.
${isSite ? ending.replace("- component:", `${HOST_FIELD}\n$&`) : ending}`;
}

/** How to answer, added to the system prompt. */
export const REPLY_FORMATS = {
  tools: "Act in every reply, by calling a tool: `bash` to run a command, or `submit` when you are done.",
  text: `Act in every reply, by ending it with exactly one bash code block that holds your next command:

\`\`\`bash
uptime
\`\`\`

When you are done, the block holds only the word submit.`,
} as const;

export type ReplyFormat = keyof typeof REPLY_FORMATS;

/** What a model may call, as JSON Schema functions. Neither a reset nor the score is ever among them. */
export const TOOLS = [
  {
    name: "bash",
    description: "Run a command line as root in the machine's persistent shell.",
    parameters: {
      type: "object",
      properties: { command: { type: "string", description: "The bash command line" } },
      required: ["command"],
    },
  },
  {
    name: "submit",
    description: "Hand in your work. This ends the episode, unless the rules say otherwise.",
    parameters: {
      type: "object",
      properties: {
        answer: { type: "string", description: 'Only if the rules ask for one, or "no fault" if nothing was wrong' },
      },
    },
  },
] as const;
