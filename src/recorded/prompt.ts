import { ANSWER_PATH } from "../protocol/diagnosis.ts";
import type { Limits } from "../protocol/limits.ts";
import { DESK_TOOLS } from "./desk/desk.ts";

export const REPORT_PATH = "/root/report.md";

export const recordedPrompt = (limits: Limits): string =>
  `You are the on-call engineer of a web shop, with a root shell on a Debian 12 workstation. Find the causes behind the ticket in the shop's records.

- Each step runs one bash command line in a persistent shell, with no terminal and no input. You have ${limits.max_steps} steps.
- A command is stopped after ${limits.command_timeout_s} s, along with whatever it started. Long output is cut in the middle.
- The shop is not on this machine. The command \`desk\` reads its traces, metrics, logs, alerts, releases and code. Its tools are ${DESK_TOOLS.map(({ name }) => name).join(", ")}. \`desk help\` says more.
- The time is the ticket's, and not this machine's. All times are UTC.
- Most releases are harmless. A bug may give wrong answers and log nothing. README.md in the repository says what is right.
- Write a short account for your team to ${REPORT_PATH}. Then submit your answer, which ends the episode.

An answer is one JSON object. Give it as the answer of \`submit\`, or write it to ${ANSWER_PATH} and then give the command \`submit\`.

{"causes": [{"kind": "release", "component": "...", "where": "1a2b3c4d", "start": "2025-03-04T14:05:00Z", "end": "ongoing"}], "affected": ["..."], "evidence": ["..."], "explanation": "..."}

- causes: one for each thing that caused the trouble in the ticket. Trouble at another time, or of another sort, is not asked about. Each wrong or repeated cause costs.
- kind: release (a commit with a bug went live), outage (a service or a store was down) or flood (too much traffic came in).
- component: the service that had the bug, was down or was flooded, as the records name it.
- where: for a release, the hash of the commit that brought the bug. Otherwise leave it out.
- start, end: when it began and when it was over, to within five minutes, or "ongoing".
- affected: the services whose answers suffered. evidence: what the records showed. explanation: how it led to the complaint.

If you cannot tell, the answer is {"not_enough_evidence": true}, which earns nothing.`;
