// The shop's services: their names and languages, and the files that they are made from.
import { readFileSync } from "node:fs";
import { nth, type Random } from "../tasks/random.ts";

export const ROLES = [
  "storefront",
  "catalog",
  "cart",
  "pricing",
  "shipping",
  "inventory",
  "payment",
  "checkout",
  "accounts",
] as const;
export type Role = (typeof ROLES)[number];
export type Names = Readonly<Record<Role, string>>;

/** By the extension of their files. */
export const LANGUAGES = ["py", "php", "pl"] as const;
export type Languages = Readonly<Record<Role, (typeof LANGUAGES)[number]>>;

export const LIBRARY = ["lib/shop.py", "lib/shop.php", "lib/Shop.pm"];

const CODE_NAMES =
  "alder basalt comet dune ember fjord gannet heron indigo juniper kestrel lichen marlin nettle osprey";

export function namesOf(random: Random, isRenamed: boolean): Names {
  const codeNames = random.shuffle(CODE_NAMES.split(" "));
  return Object.fromEntries(ROLES.map((role, at) => [role, isRenamed ? codeNames[at] : role])) as Names;
}

export const languagesOf = (random: Random): Languages =>
  Object.fromEntries(random.shuffle(ROLES).map((role, at) => [role, nth(LANGUAGES, at % 3)])) as Languages;

export const shopFile = (name: string): string => readFileSync(new URL(`shop/${name}`, import.meta.url), "utf8");

/** A blank without a value is left for later. */
export const filled = (text: string, values: Readonly<Record<string, string | number>>): string =>
  text.replace(/\{\{(\w+)\}\}/g, (blank, name: string) => String(values[name] ?? blank));
