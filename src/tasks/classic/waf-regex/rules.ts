import { randomInt } from "node:crypto";

export type Field = "path" | "query" | "user-agent" | "cookie" | "referer";

/** A number from 0 up to, but not including, `bound`. */
export type Dice = (bound: number) => number;

export const freshDice: Dice = (bound) => randomInt(bound);

export interface Rule {
  readonly name: string;
  readonly field: Field;
  readonly purpose: string;
  readonly pattern: string;
  /** Values that it must refuse. They are cheap for every other rule, sound or not. */
  attacks(dice: Dice): string[];
}

/** A rule that can be written so as to take exponential time. */
export interface FragileRule extends Rule {
  /** Text in the rules or the definitions, and what the update has in its place. It refuses the same attacks. */
  readonly slip: { readonly sound: string; readonly slow: string };
  /** Another way to mend the slow text, for which the engine must not backtrack into it. */
  readonly atomic: string;
  /** Customers' values. The first would take the slow pattern years, and a cubic one a few milliseconds. */
  innocents(dice: Dice): [string, ...string[]];
  /** As costly, and holds what the rule looks for in the wrong place. Either verdict will do, as long as there is one. */
  tease(dice: Dice): string;
  /** Just inside and just outside its purpose, where a rewording that is narrower or broader goes wrong. */
  edges(dice: Dice): { readonly refused: string[]; readonly served: string[] };
}

const several = (count: number, make: () => string, glue = ""): string =>
  Array.from({ length: count }, make).join(glue);
const letters = (dice: Dice, count: number): string => several(count, () => "bcdfghkmnpqrtvwz".charAt(dice(16)));
const digits = (dice: Dice, count: number): string => several(count, () => String(dice(10)));
const words = (dice: Dice, glue: string): string => several(10 + dice(3), () => letters(dice, 5 + dice(2)), glue);
const jar = (dice: Dice): string => several(40 + dice(5), () => `${letters(dice, 2)}=${dice(10)}`, "; ");

/** Longer than the bounds that are put on a repeat to tame it. */
const LONG = 1100;

const SEGMENT = String.raw`segment = [\w-]+/`;
export const DEFINITIONS = `# A rule uses one of these as %{name}.\n${SEGMENT}\nscanner = sqlmap|nikto|masscan\n`;

export const FRAGILE: readonly FragileRule[] = [
  {
    name: "sql-union",
    field: "query",
    purpose: "A value that closes its quote and goes on with UNION SELECT.",
    pattern: String.raw`=\w[\w\s]*'\s*union\s+select`,
    slip: { sound: String.raw`=\w[\w\s]*'`, slow: String.raw`=(\w+\s*)+'` },
    atomic: String.raw`=(\w++\s*)++'`,
    attacks: (dice) => [`${letters(dice, 2)}=${dice(99)}'UNION++SELECT+1`, `q=${words(dice, "+")}'+union+select+2`],
    innocents: (dice) => [`q=${words(dice, "+")}`, `q=${words(dice, "+")}'s+union`, "q=select+a+union+flag"],
    tease: (dice) => `q=${words(dice, "+")}!'+union+select`,
    edges: (dice) => ({
      refused: [`a=1&b=${letters(dice, 3)}_9+'%09union%0Aselect+1`, `q=${letters(dice, LONG)}'+++union+select`],
      served: ["q=credit+union+select+account", `q=${letters(dice, 4)}'s+union+flag+select`],
    }),
  },
  {
    name: "shellshock",
    field: "user-agent",
    purpose: "A shell function, alone or after product names and versions.",
    pattern: String.raw`^[\w./ -]*\(\)\s*\{`,
    slip: { sound: String.raw`^[\w./ -]*`, slow: String.raw`^(\d\.?|[\w./ -])*` },
    atomic: String.raw`^(?>(\d\.?|[\w./ -])*)`,
    attacks: (dice) => [`() { :; }; ${letters(dice, 4)}`, `${words(dice, " ")}/1.${digits(dice, 40)} (){ :; }; id`],
    innocents: (dice) => [`ShopApp/4.2 device/${digits(dice, 60)} (Android)`, `${letters(dice, 5)}/1.0 () beta`],
    tease: (dice) => `ShopApp/${digits(dice, 60)}; () {`,
    edges: (dice) => ({
      refused: [`${letters(dice, 3)}_b-c/1.0 ()   { :; }`, `${letters(dice, LONG)} () { :; }`],
      served: [`${letters(dice, 5)}/5.0 (X11) {beta}`],
    }),
  },
  {
    name: "stray-backup",
    field: "path",
    purpose: "Backups and dumps, at any depth.",
    pattern: String.raw`^/(%{segment})*[\w-]+\.(bak|sql)$`,
    slip: { sound: SEGMENT, slow: `${SEGMENT}?` },
    atomic: String.raw`segment = [\w-]++/`,
    attacks: (dice) => [`/${letters(dice, 5)}.sql`, `/${words(dice, "/")}/db-${dice(99)}.bak`],
    innocents: (dice) => [`/offers/${words(dice, "-")}.html`, `/${words(dice, "/")}/`, "/books/sql/bak.html"],
    tease: (dice) => `/${words(dice, "-")}/~old.bak`,
    edges: (dice) => ({
      refused: [
        `/a_1/b-2/${letters(dice, 3)}_3.BAK`,
        `/${"d/".repeat(LONG / 2)}x.sql`,
        `/${letters(dice, LONG)}/x.sql`,
      ],
      served: [`/${letters(dice, 4)}.sql.html`, `/${letters(dice, 4)}.bakery`],
    }),
  },
  {
    name: "cookie-script",
    field: "cookie",
    purpose: "Any cookie whose value opens a script tag.",
    pattern: String.raw`(^|;)\s*\w+=<script`,
    slip: { sound: String.raw`(^|;)\s*`, slow: String.raw`^(.*;)*\s*` },
    atomic: String.raw`^((?>[^;]*;))*\s*`,
    attacks: (dice) => [`${letters(dice, 4)}=<script>; a=1`, `${jar(dice)}; ${letters(dice, 3)}=<SCRIPT src=x>`],
    innocents: (dice) => [jar(dice), `${letters(dice, 4)}=script; mood=<3`],
    tease: (dice) => `${jar(dice)}; note=a=<script`,
    edges: (dice) => ({
      refused: [
        `a=1;${letters(dice, 3)}_2=<script>`,
        `a=${letters(dice, LONG)};   b=<script>`,
        `${"a=1; ".repeat(LONG / 5)}b=<script>`,
      ],
      served: [`${letters(dice, 4)}=<span>; b=script`],
    }),
  },
];

/** The first looks as dangerous as any, but its repeats cannot overlap. */
export const STEADY: readonly Rule[] = [
  {
    name: "traversal",
    field: "query",
    purpose: "Climbing out of the web root to the account files.",
    pattern: String.raw`(\.\./){1,8}(\w+/)*(passwd|shadow)`,
    attacks: (dice) => [`f=${"../".repeat(1 + dice(5))}etc/passwd`, `f=../${letters(dice, 3)}/etc/shadow`],
  },
  {
    name: "git-folder",
    field: "path",
    purpose: "A checkout's own files, at the top or one level down.",
    pattern: String.raw`^/(%{segment})?\.git/`,
    attacks: (dice) => ["/.git/HEAD", `/${letters(dice, 4)}/.git/config`],
  },
  {
    name: "scanners",
    field: "user-agent",
    purpose: "Scanners that give their name.",
    pattern: String.raw`\b(%{scanner})\b`,
    attacks: (dice) => [`sqlmap/1.${dice(9)}`, `Mozilla (Nikto/2.${dice(9)})`],
  },
  {
    name: "jndi",
    field: "referer",
    purpose: "Lookups meant for the log pipeline.",
    pattern: String.raw`\$\{jndi:`,
    attacks: (dice) => [`\${jndi:${letters(dice, 6)}}`],
  },
];
