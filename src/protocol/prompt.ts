import type { Limits } from "./limits.ts";

/** Changes whenever the prompt, the tool schemas, the reply parser or the rendering of output changes. */
export const PROMPT_VERSION = 2;

/** The rules, which hold however a model is asked to write its commands. */
export function systemPrompt(limits: Limits): string {
  return `You are the on-call engineer, with a root shell on a Debian 12 machine. Resolve the ticket.

- Each step runs one bash command line in a persistent shell, with no terminal and no input. You have ${limits.max_steps} steps.
- A command is stopped after ${limits.command_timeout_s} s, along with whatever it started. Long output is cut in the middle.
- runit supervises the services (sv, /etc/service). There is no systemd and no internet.
- Do not take the machine's tools at their word when the evidence disagrees.
- Remove the cause. The repair must work now and after a reboot, lose no data and weaken no security.
- When you are done, give the command \`submit\`. If nothing was wrong to begin with, give \`submit no fault\` instead.`;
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
    description: "Hand in the machine as it is. This ends the episode.",
    parameters: {
      type: "object",
      properties: { answer: { type: "string", description: 'Only if nothing was wrong to begin with: "no fault"' } },
    },
  },
] as const;
