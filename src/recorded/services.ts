// The shop's services: their names, and the files of their repository.
import { readFileSync } from "node:fs";
import type { Random } from "../tasks/random.ts";

export const ROLES = [
  "storefront",
  "catalog",
  "cart",
  "pricing",
  "shipping",
  "inventory",
  "payment",
  "checkout",
] as const;
export type Role = (typeof ROLES)[number];
export type Names = Readonly<Record<Role, string>>;

export const LIBRARY = ["clock.py", "telemetry.py", "web.py", "stores.py"];

const CODE_NAMES =
  "alder basalt comet dune ember fjord gannet heron indigo juniper kestrel lichen marlin nettle osprey";

export function namesOf(random: Random, isRenamed: boolean): Names {
  const codeNames = random.shuffle(CODE_NAMES.split(" "));
  return Object.fromEntries(ROLES.map((role, at) => [role, isRenamed ? codeNames[at] : role])) as Names;
}

export function portsOf(names: Names): Record<string, number> {
  const own = Object.fromEntries(ROLES.map((role, at) => [names[role], 7001 + at]));
  return { proxy: 8080, redis: 6379, postgres: 5432, ...own };
}

export const shopFile = (name: string): string => readFileSync(new URL(`shop/${name}`, import.meta.url), "utf8");

export const named = (text: string, names: Names): string =>
  text.replace(/\{\{(\w+)\}\}/g, (_, role: Role) => names[role]);

export const pathOf = (service: string): string => `services/${service}/app.py`;
