// The config repository: where each managed file is kept in it, and what a host gets from it.

import type { Host } from "./estate.ts";
import type { GitFile } from "./git-pack.ts";
import type { Component, Site } from "./site.ts";

export const BARE = "/srv/git/infra.git";
export const CHECKOUT = "/root/infra";

/** By path in the repository. */
export type Tree = ReadonlyMap<string, GitFile>;

/** A file that is the same on all of a component's hosts belongs to its role, and any other to its host. */
export function treeOf<Settings extends object>(
  site: Site,
  component: Component<Settings>,
  changes?: Partial<Settings>,
): Tree {
  const { hosts, managed } = site.build(component, changes);
  const all = hosts.flatMap((host) => (managed?.(host) ?? []).map((spec) => ({ host, ...spec })));
  return new Map(
    all.map(({ host, path, content, mode = 0 }) => {
      const isShared = all.filter((other) => other.path === path && other.content === content).length === hosts.length;
      const file = { text: String(content), isExecutable: (mode & 0o100) !== 0 };
      return [`${isShared ? `roles/${component.id}` : `hosts/${host.name}`}${path}`, file];
    }),
  );
}

const rolesOf = (site: Site, host: Host): string[] =>
  site.components.filter((one) => site.build(one).managed && site.build(one).hosts.includes(host)).map(({ id }) => id);

export const handlersOf = (site: Site): [pattern: string, command: string][] =>
  site.builds.flatMap(({ handlers = {} }) => Object.entries(handlers));

const README = `# infra

Settings of every host. \`inventory\` gives each host its roles. A host gets the files below \`roles/ROLE\` for each of them,
and then those below \`hosts/HOST\`, which win. \`handlers\` says what is run when a file has changed.

No secrets here.
`;

export function wholeTree(site: Site): Tree {
  const inventory = site.estate.hosts.map((host) => `${host.name} ${rolesOf(site, host).join(" ")}\n`);
  const handlers = handlersOf(site).map(([pattern, command]) => `${pattern.padEnd(48)} ${command}\n`);
  return new Map([
    ["README.md", { text: README }],
    ["inventory", { text: inventory.join("") }],
    ["handlers", { text: handlers.join("") }],
    ...site.components.flatMap((component) => [...treeOf(site, component)]),
  ]);
}

/** Where a file of the repository goes on a host. */
export const deployedPath = (path: string): string => path.replace(/^[^/]+\/[^/]+/, "");

/** By path on the host: the path in the repository. */
export function sourcesFor(site: Site, host: Host, tree: Tree): Map<string, string> {
  const folders = [...rolesOf(site, host).map((role) => `roles/${role}/`), `hosts/${host.name}/`];
  const paths = folders.flatMap((folder) => [...tree.keys()].filter((path) => path.startsWith(folder)));
  return new Map(paths.map((path) => [deployedPath(path), path]));
}

/** The lines in which two texts differ, as one block of each, and the line before those. */
export function hunkOf(before: string, after: string): { lead: string; old: string[]; now: string[] } {
  const [old, now] = [before.split("\n"), after.split("\n")];
  let lead = "";
  while (old.length > 0 && old[0] === now[0]) [lead = ""] = [old.shift(), now.shift()];
  while (old.length > 0 && old.at(-1) === now.at(-1)) [old.length, now.length] = [old.length - 1, now.length - 1];
  return { lead, old, now };
}
