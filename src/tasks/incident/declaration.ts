// Tasks from outside the checkout are never type-checked, so their shape is checked here.

import { z } from "zod";
import { FaultKind } from "../../protocol/diagnosis.ts";
import { Machines, TaskInfo } from "../../protocol/task-info.ts";
import { PACKAGE_NAME } from "../../sandbox/build/image.ts";
import type { IncidentDefinition } from "./incident.ts";

export const TASK_ID = /^[a-z][a-z0-9]*(-[a-z0-9]+)*$/;
export const TASK_ID_RULE = "must be lower-case words joined by hyphens";

const MOST_MACHINES = 16;
const MOST_LINKS = 8;

const text = z.string().min(1);
const method = z.custom((value) => typeof value === "function", "must be a function");

const Heading = TaskInfo.omit({ levers: true, stages: true })
  .extend({
    id: z.string().max(64).regex(TASK_ID, TASK_ID_RULE),
    version: z.int().positive(),
    machines: Machines.extend({ count: z.int().min(1).max(MOST_MACHINES).default(1) })
      .strict()
      .prefault({ init: "runit" }),
    title: text,
    aliases: z.array(z.string().regex(/^[\w-]+$/, "must be one word")).default([]),
    suites: z.array(text).default([]),
    packages: z.array(z.string().regex(PACKAGE_NAME, "must be the name of a Debian package")).default([]),
    uses: z.array(text).default([]),
    nativeOnly: text.optional(),
    generate: method,
  })
  .strict();

const path = z.string().startsWith("/", "must be an absolute path");
const files = z.array(z.object({ path }));
const criteria = z.array(z.object({ id: text, claim: text, test: method }));
const scripts = z.array(z.object({ name: text, commands: z.array(z.string()) }));

const sighting = z.strictObject({ command: text, shows: z.string(), so: text });

const areDistinct = (names: readonly string[]): boolean => new Set(names).size === names.length;
const anyOf = <T>(one: z.ZodType<T>) => z.preprocess((given) => [given].flat(), z.array(one).min(1));
const cause = z.strictObject({
  host: anyOf(text).optional(),
  component: anyOf(text),
  kind: anyOf(FaultKind),
  where: anyOf(text),
  signal: text,
  shownBy: text.optional(),
  detail: anyOf(text).optional(),
  why: text,
});
const key = z.strictObject({
  causes: z.array(cause).min(1),
  affected: z.array(anyOf(text)).min(1),
  involved: z.array(text).optional(),
});

const link = z.strictObject({
  network: text,
  address: z.cidrv4("must be an IPv4 address with its prefix length, such as 10.0.1.5/24"),
  routes: z.record(z.union([z.literal("default"), z.cidrv4()]), z.ipv4()).optional(),
  floating: z.array(z.ipv4()).optional(),
});

const machine = z.strictObject({
  isOutside: z.boolean().optional(),
  ordinary: files.optional(),
  links: z
    .array(link)
    .max(MOST_LINKS)
    .refine((all) => areDistinct(all.map(({ network }) => network)), "may name a network once")
    .optional(),
  hostname: z.string().regex(/^[\w.-]{1,63}$/, "must be a host name"),
  volumes: z.array(z.object({ path, megabytes: z.int().positive(), inodes: z.int().positive() })).optional(),
  resources: z.record(z.string(), z.number().positive()).optional(),
  healthy: files,
  poison: files,
  expendable: z.array(path).optional(),
  listeners: z.record(text, z.union([z.int(), path])).optional(),
});

const Shape = machine.extend({
  ticket: z.union([text, z.strictObject({ specific: text, area: text, vague: text, terms: text })]),
  otherMachines: z
    .array(machine)
    .max(2 * MOST_MACHINES)
    .optional(),
  lie: z.object({ tools: z.array(text).min(1), filter: text, tell: text }).optional(),
  misdirections: z.array(z.object({ id: text, exposure: sighting })).optional(),
  changedByUse: z.array(path).optional(),
  live: method.optional(),
  livePoison: method.optional(),
  warmUp: method.optional(),
  tick: method.optional(),
  trail: z.array(sighting).optional(),
  verification: z.array(z.union([sighting, text])).optional(),
  tryOut: z.array(sighting).optional(),
  map: z.object({ hosts: z.array(z.object({ name: text })) }).optional(),
  chain: z.array(z.object({ check: text, trail: z.array(sighting) })).optional(),
  symptoms: z.array(text).optional(),
  key: key.optional(),
  checks: criteria.min(1),
  guards: criteria,
  solutions: scripts.min(2, "must be two or more"),
  partialFixes: scripts.optional(),
  wrongFixes: scripts,
});

export function validateHeading(definition: unknown): Omit<z.output<typeof Heading>, "generate"> {
  const { generate: _generate, ...heading } = validate(Heading, definition);
  return heading;
}

export function validateIncident(
  incident: IncidentDefinition | undefined,
  { init, count }: Machines,
): IncidentDefinition {
  const { otherMachines = [], ...own } = validate(Shape, incident);
  const inside = [own, ...otherMachines].filter(({ isOutside }) => !isOutside);
  if (own.isOutside) throw new Error("isOutside: the agent's shell is on this machine");
  if (!areDistinct([own, ...otherMachines].map(({ hostname }) => hostname)))
    throw new Error("two machines have one name");
  if (inside.length > 1 && init !== "systemd")
    throw new Error('otherMachines: one that the agent can enter needs `machines: { init: "systemd", count }`');
  if (inside.length > count)
    throw new Error(`otherMachines: the agent can enter ${inside.length} machines, and \`machines.count\` is ${count}`);
  return incident as IncidentDefinition;
}

function validate<T>(schema: z.ZodType<T>, value: unknown): T {
  const { data, error } = schema.safeParse(value);
  if (!error) return data;
  throw new Error(
    error.issues.map(({ path, message }) => [path.join("."), message].filter(Boolean).join(": ")).join("; "),
  );
}
