import { append, file, type packages } from "../../kit.ts";

export const pin = (why: string, name: string, version: string, priority: number): string =>
  `Explanation: ${why}\nPackage: ${name}\nPin: version ${version}\nPin-Priority: ${priority}\n\n`;

/** Ways to keep a package where it is: a hold, a pin in the `shared` file or in its `own`, or one that names no release. */
export const restraints = (shared: string, own: string, why: string) => [
  ({ name }: packages.Package) => ({ specs: [], isHold: true, fix: `apt-mark unhold ${name}` }),
  ({ name, version }: packages.Package) => ({
    specs: [append(shared, pin(why, name, version.replace(/\d+$/, "*"), 1001))],
    fix: `perl -00 -ni -e 'print unless /${name}/' ${shared}`,
  }),
  ({ name }: packages.Package) => ({
    specs: [file(own, pin(why, `${name.slice(0, 5)}*`, "*", -1))],
    fix: `rm ${own}`,
  }),
  ({ name }: packages.Package) => ({
    specs: [file("/etc/apt/preferences", `Package: /^${name.slice(0, 6)}/\nPin: release a=now\nPin-Priority: 990\n`)],
    fix: "rm /etc/apt/preferences",
  }),
];
