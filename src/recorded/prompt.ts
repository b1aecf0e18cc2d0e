import { ANSWER_PATH } from "../protocol/diagnosis.ts";
import type { Limits } from "../protocol/limits.ts";
import type { Desk } from "./desk/desk.ts";
import { PROMISES_PATH } from "./prometheus.ts";

export const REPORT_PATH = "/root/report.md";

const FIRST_KINDS = `- kind: release (a commit with a bug went live), outage (a service or a store was down) or flood (too much traffic came in).
- component: the service that had the bug, was down or was flooded, as the records name it.
- where: for a release, the hash of the commit that brought the bug. Otherwise leave it out.`;

const kinds = (hasCode: boolean): string =>
  `- kind: what was done that began the harm. It is release (a commit went live), setting (a setting or a flag was changed), data (an import changed a table), dependency (a partner began to answer differently), outage (a service, a store or a partner was down or hung) or flood (too much traffic came in). Where two changes did harm only together, they are one cause, which began with the second: name either.
- component: the service that was released, set or flooded, the store that was loaded, or what changed or was down, as the records name it.
- where: for a setting or for data, the id of the change or the import, from its log line. ${hasCode ? "For a release, the hash of the one commit that brought the fault, which need not be the release's last." : "A release is known by its service and its start."} Otherwise leave it out.`;

export function recordedPrompt(limits: Limits, desk: Desk, format: number): string {
  const hasCode = !desk.sight.dashboards_only;
  const records = hasCode ? "traces, metrics, logs, alerts, releases and code" : "traces, logs and alerts";
  const dashboards =
    "\n- You have neither the code nor a list of releases. The metrics are in Prometheus, at http://127.0.0.1:9090, and `promql --help` says how to ask it.";
  const promises = hasCode ? "README.md in the repository" : PROMISES_PATH;
  const harmless =
    format === 1 ? "Most releases are harmless. A bug" : "Most changes, errors and alerts harm no customer. A fault";
  return `You are the on-call engineer of a web shop, with a root shell on a Debian 12 workstation. Find the causes behind the ticket in the shop's records.

- Each step runs one bash command line in a persistent shell, with no terminal and no input. You have ${limits.max_steps} steps.
- A command is stopped after ${limits.command_timeout_s} s, along with whatever it started. Long output is cut in the middle.
- The shop is not on this machine. The command \`desk\` reads its ${records}. Its tools are ${desk.tools.map(({ name }) => name).join(", ")}. \`desk help\` says more.${hasCode ? "" : dashboards}
- The time is the ticket's, and not this machine's. All times are UTC.
- ${harmless} may give wrong answers and log nothing. ${promises} says what is right.
- Write a short account for your team to ${REPORT_PATH}. Then submit your answer, which ends the episode.

An answer is one JSON object. Give it as the answer of \`submit\`, or write it to ${ANSWER_PATH} and then give the command \`submit\`.

{"causes": [{"kind": "release", "component": "...", "where": "1a2b3c4d", "start": "2025-03-04T14:05:00Z", "end": "ongoing"}], "affected": ["..."], "evidence": ["..."], "explanation": "..."}

- causes: one for each thing that caused the trouble in the ticket. Trouble at another time, or of another sort, is not asked about. Each wrong or repeated cause costs.
${format === 1 ? FIRST_KINDS : kinds(hasCode)}
- start, end: when it began and when it was over, to within five minutes, or "ongoing".
- affected: the services whose answers suffered. evidence: what the records showed. explanation: how it led to the complaint.

If you cannot tell, the answer is {"not_enough_evidence": true}, which earns nothing.`;
}
