import type { Endpoint } from "../../graders/processes.ts";
import { unitOf } from "../../graders/systemd.ts";
import { executable, type FileSpec, link } from "./files.ts";

/** A daemon, as any supervisor can run it. */
export interface Service {
  readonly name: string;
  /** The command line, as a shell would read it. It stays in the foreground. */
  readonly program: string;
  /** A user, or "user:group:group". Root, unless given. */
  readonly account?: string;
  /** The program starts as root, and takes on the account by itself. */
  readonly dropsRoot?: boolean;
  readonly limits?: { readonly openFiles?: number; readonly dataBytes?: number };
  /** Lines of shell that root runs before each start. */
  readonly before?: string;
  /** Where it listens, poisoned or not. An episode starts once it does. */
  readonly listener?: Endpoint;
}

export const UNITS = "/etc/systemd/system";

/** A symbol, so that a file stays plain data to whatever copies, compares or prints it. */
const DECLARES = Symbol("service");
type Declaring = FileSpec & { readonly [DECLARES]?: Service };

export const declaring = (service: Service, spec: FileSpec): Declaring => ({ ...spec, [DECLARES]: service });

/** Under runit, with its output in /var/log/NAME.log. A name and a script give a run script of any shape. */
export function service(declared: Service): FileSpec[];
export function service(name: string, script: string): FileSpec[];
export function service(given: Service | string, script = scriptOf(given as Service)): FileSpec[] {
  const name = typeof given === "string" ? given : given.name;
  const run = executable(`/etc/sv/${name}/run`, `#!/bin/sh\nexec >>/var/log/${name}.log 2>&1\n${script}\n`);
  return [typeof given === "string" ? run : declaring(given, run), link(`/etc/service/${name}`, `/etc/sv/${name}`)];
}

function scriptOf({ program, account, dropsRoot, limits = {}, before = "" }: Service): string {
  const flags = { o: limits.openFiles, d: limits.dataBytes, u: dropsRoot ? undefined : account };
  const given = Object.entries(flags).flatMap(([flag, value]) => (value === undefined ? [] : `-${flag} ${value} `));
  return `${before.replace(/[^\n]$/, "$&\n")}exec ${given.length > 0 ? "chpst " : ""}${given.join("")}${program}`;
}

/** The services that these files declare. For a run script that was written out, its `exec` line stands in. */
export function servicesIn(specs: readonly Declaring[]): Service[] {
  return specs.flatMap(({ [DECLARES]: declared, path, content }) => {
    const name = /^\/etc\/sv\/([^/]+)\/run$/.exec(path)?.[1];
    if (declared || !name) return declared ?? [];
    const [before, program = ""] = String(content).split(/^exec (?!>)(.*)/m);
    const workers = /sbin\/nginx/.test(program) ? "www-data" : /sbin\/(haproxy)/.exec(program)?.[1];
    return {
      name,
      program,
      before,
      dropsRoot: !/^chpst .*-u /.test(program),
      account: / -u :?([\w-]+)/.exec(program)?.[1] ?? workers,
    };
  });
}

/** The user that it runs as, if that is not root. */
export const userOf = ({ account = "root" }: Service): string | undefined =>
  account.split(":").find((user, at) => at === 0 && user !== "root");

/** By the files that set-up writes. */
export function startsAtBoot(name: string, written: ReadonlyMap<string, FileSpec>): boolean {
  const isLink = (path: string): boolean => written.get(path)?.kind === "link";
  if (isLink(`/etc/service/${name}`)) return !written.has(`/etc/sv/${name}/down`);
  const isWanted = [...written.keys()].some((path) => path.endsWith(`.wants/${unitOf(name)}`) && isLink(path));
  return isWanted && written.get(`${UNITS}/${unitOf(name)}`)?.content !== "/dev/null";
}
