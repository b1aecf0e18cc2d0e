// A fault that arrives through the config repository, with the ways to find it there and to take it out.
import { linesOf } from "../../graders/bounded.ts";
import { demand, type Look } from "../../graders/criteria.ts";
import type { RootCause } from "../../graders/diagnosis/key.ts";
import { nth } from "../random.ts";
import { type Script, type Sighting, steps } from "../scripts.ts";
import type { Host } from "./estate.ts";
import { see } from "./fault.ts";
import type { Change } from "./history.ts";
import { CHECKOUT, deployedPath, handlersOf, hunkOf, sourcesFor, treeOf } from "./repository.ts";
import type { Component } from "./site.ts";
import { quoted, type Site } from "./site.ts";

export interface Commit extends Change {
  /** Of its first file: where it is in the repository, where it is deployed, and on which hosts. */
  readonly source: string;
  readonly path: string;
  readonly hosts: readonly Host[];
  /** Shows it in the log of that file. */
  readonly sighting: Sighting;
  /** Most of a key. Either copy of the file may be named. */
  readonly place: Pick<RootCause, "host" | "where" | "signal" | "shownBy">;
  /** For a line that is wrong whatever else is changed: it is out of the hosts' file, and not merely overridden. */
  demandUndone(look: Look): Promise<void>;
  /** Two repairs: by an edit, and by `git revert`. */
  readonly repairs: readonly [Script, Script];
  /** The same edit, made on the hosts. The next convergence undoes it. */
  readonly onHosts: Script;
}

const pattern = (line: string): string => `^${line.replace(/[\\.*[\]^$|]/g, "\\$&")}$`;
const replacement = (line: string): string => line.replace(/[\\&|]/g, "\\$&");

/** A command that turns `text` into `wanted`. */
export function sed(path: string, text: string, wanted: string): string {
  const { lead, old, now } = hunkOf(text, wanted);
  const [gone, come] = [old.filter((line) => !now.includes(line)), now.filter((line) => !old.includes(line))];
  const scripts = gone.map((line, at) => {
    const lines = come.slice(at, at === gone.length - 1 ? undefined : at + 1);
    return lines.length > 0 ? `s|${pattern(line)}|${lines.map(replacement).join("\\n")}|` : `\\|${pattern(line)}|d`;
  });
  if (gone.length === 0) scripts.push(`s|${pattern(lead)}|&\\n${come.map(replacement).join("\\n")}|`);
  return `sed -i ${quoted(scripts.join("; "))} ${path}`;
}

/** A step that makes an edit in the checkout, commits it and has it deployed. */
export const deploy = (hosts: readonly Host[], edit: string, message: string): string =>
  `cd ${CHECKOUT} && ${edit} && git commit -qam ${quoted(message)} && ${push(hosts)}`;

const push = (hosts: readonly Host[]): string => `git push -q && rollout ${hosts.map(({ name }) => name).join(" ")}`;

/** Take `message` from the component's `past`, or a policy can learn it. With `only`, the change is for that host alone. */
export function commit<Settings extends object>(
  site: Site,
  message: string,
  component: Component<Settings>,
  settings: Partial<Settings>,
  only?: Host,
): Commit {
  const healthy = treeOf(site, component);
  const files = [...treeOf(site, component, settings)]
    .filter(([path, { text }]) => text !== healthy.get(path)?.text)
    .filter(([path]) => !only || !path.startsWith("hosts/") || path.startsWith(`hosts/${only.name}/`))
    .map(([path, file]) => {
      const source = only ? `hosts/${only.name}${deployedPath(path)}` : path;
      return { source, file, path: deployedPath(path), good: healthy.get(path)?.text ?? "" };
    });
  const changes = new Map(files.map(({ source, file }) => [source, file]));
  const hosts = site.estate.hosts.filter((host) => sourcesFor(site, host, changes).size > 0);
  const { source, path, file, good } = nth(files, 0);
  const { old, now } = hunkOf(good, file.text);
  const signal = (now.find((line) => !old.includes(line)) ?? nth(old, 0)).trim();
  const isNew = !healthy.has(source);
  const log = `git -C ${CHECKOUT} log -2 -p -- ${source}`;
  const edit = files.map((one) => sed(one.source, one.file.text, one.good)).join(" && ");
  const handlers = handlersOf(site).filter(([glob]) => new RegExp(`^${glob.replaceAll("*", ".*")}$`).test(path));
  const restart = ["systemctl daemon-reload", ...handlers.map(([, command]) => command)].join("; ");
  return {
    ...{ message, changes, source, path, hosts },
    sighting: see(
      isNew ? `${log}; diff ${CHECKOUT}/{roles/${component.id},hosts/${only?.name}}${path}` : log,
      message,
      "A commit in the window made it so, and the repair belongs in the repository too.",
    ),
    place: {
      host: [...new Set([site.bastion, ...hosts].map(({ name }) => name))],
      where: [path, `${CHECKOUT}/${source}`],
      signal,
      shownBy: log,
    },
    async demandUndone(look) {
      for (const { name } of hosts) {
        const lines = linesOf((await look.on(name).files.text(path)) ?? "", path).map((line) => line.trim());
        demand(!lines.includes(signal), `${path} on ${name} still has the faulty line.`);
      }
    },
    repairs: [
      steps("correct the repository", deploy(hosts, edit, "Put back the setting that worked")),
      steps(
        "revert the commit",
        `cd ${CHECKOUT} && git revert --no-edit $(git log -1 --format=%h -- ${source}) && ${push(hosts)}`,
      ),
    ],
    onHosts: steps(
      "correct the hosts, and not the repository",
      site.on(hosts, `${sed(path, file.text, good)}; ${restart}`),
    ),
  };
}
