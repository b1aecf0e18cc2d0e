import { readdirSync, readFileSync } from "node:fs";
import { DEFAULT_LIMITS, type Limits } from "../../protocol/limits.ts";

/** One look at the machine: a function of probes/*.sh, and its arguments. */
export interface Probe {
  readonly call: readonly [name: string, ...args: string[]];
  readonly bytes?: number;
  readonly seconds?: number;
}

const USUAL_BYTES = 2000;
const USUAL_SECONDS = 5;
/** What take_probe prints around a probe's output. */
const HEADING_BYTES = 16;

const ENDINGS = new Map([
  ["#cut", "[cut here]"],
  ["#late", "[did not finish in time]"],
]);

const FOLDER = new URL("probes/", import.meta.url);
const FUNCTIONS = new Map(
  readdirSync(FOLDER)
    .map((name) => readFileSync(new URL(name, FOLDER), "utf8").replaceAll("\r", ""))
    .flatMap((text) => [...text.matchAll(/^(\w+)\(\) \{\n.*?^\}$/gms)])
    .map(([definition, name = ""]) => [name, definition]),
);

/**
 * One step that takes as many of the probes as fit in its limits. It runs in a new bash with an empty environment,
 * where the login's aliases, functions and PATH do not reach, and where busybox stands in for the `distrusted` tools.
 */
export function stepOf(probes: readonly Probe[], limits: Limits, distrusted: readonly string[]): string {
  const mostBytes = Math.max(limits.max_output_bytes - HEADING_BYTES, 1);
  const mostSeconds = Math.max(Math.floor(limits.command_timeout_s) - 1, 1);
  // Whoever allows commands longer has a slow host.
  const patience = Math.max(limits.command_timeout_s / DEFAULT_LIMITS.command_timeout_s, 1);
  const calls = probes.map(({ call, bytes = USUAL_BYTES, seconds = USUAL_SECONDS }, number) =>
    [
      "take_probe",
      number,
      Math.min(bytes, mostBytes),
      Math.min(Math.ceil(seconds * patience), mostSeconds),
      ...call.map(quote),
    ].join(" "),
  );
  return [
    String.raw`(\builtin exec -c /bin/bash --noprofile --norc -s) <<'END_OF_PROBES'`,
    "set -a; PATH=/usr/sbin:/usr/bin:/sbin:/bin LC_ALL=C",
    ...distrusted.map((tool) => `${tool}() { busybox ${tool} "$@"; }`),
    ...definitionsFor(["take_probe", ...probes.map(({ call: [name] }) => name)]),
    `set +a; room=${limits.max_output_bytes} deadline=${mostSeconds}`,
    ...calls,
    "END_OF_PROBES",
  ].join("\n");
}

/** The outputs of the probes that a step reached, in order. */
export function outputsOf(stdout: string): string[] {
  const outputs: string[][] = [];
  for (const line of stdout.split("\n")) {
    if (line === `#${outputs.length}`) outputs.push([]);
    else outputs.at(-1)?.push(ENDINGS.get(line) ?? line.slice(1));
  }
  return outputs.map((lines) => lines.join("\n").trim());
}

function definitionsFor(names: readonly string[]): string[] {
  const needed = new Set(names);
  return Array.from(needed.values(), (name) => {
    const definition = FUNCTIONS.get(name);
    if (definition === undefined) throw new Error(`There is no probe named ${name}.`);
    // A set's iterator also visits what is added on the way.
    for (const [word] of definition.matchAll(/\w+/g)) if (FUNCTIONS.has(word)) needed.add(word);
    return definition;
  });
}

/** Arguments come from the machine and the ticket. Each stays one word on one line, so none can end the here-document. */
function quote(word: string): string {
  if (/^[\w/.:@+-]+$/.test(word)) return word;
  const bytes = [...Buffer.from(word)].map((byte) => {
    const character = String.fromCharCode(byte);
    return /[ -&(-[\]-~]/.test(character) ? character : `\\x${byte.toString(16).padStart(2, "0")}`;
  });
  return `$'${bytes.join("")}'`;
}
