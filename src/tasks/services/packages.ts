// A local apt repository and dpkg's records, as data, so that a reset runs neither program.
import { tooMuchIn } from "../../graders/bounded.ts";
import { allInOrder, demand, type Look } from "../../graders/criteria.ts";
import { ifUp } from "../../graders/services.ts";
import type { RunResult } from "../../sandbox/machine.ts";
import { absent, append, type FileSpec, file, link } from "../files/files.ts";
import { demandKept } from "../guards/kept-files.ts";
import { conffilesOf, controlOf, debOf, digest, metadataOf, type Package, pathsOf, payloadOf } from "./deb.ts";

export { debOf, md5sumsOf, type Package, payloadOf } from "./deb.ts";

/** For `uses`. */
export const MANAGER = "the package manager";

export const DATABASE = "/var/lib/dpkg";
export const INSTALLED = "install ok installed";
export const STATUS = `${DATABASE}/status`;
const MOST_PACKAGES = 10_000;

/** Without debconf, translations and a cache, apt takes half the time. */
const APT_SETTINGS = `// Nobody is at the keyboard, and the repository is small.
#clear DPkg::Pre-Install-Pkgs;
DPkg::Use-Pty "false";
Acquire::Languages "none";
Dir::Cache::pkgcache "";
Dir::Cache::srcpkgcache "";
`;

export const infoPath = ({ name }: Package, suffix: string): string => `${DATABASE}/info/${name}.${suffix}`;

const debName = ({ name, version }: Package): string => `${name}_${version}_all.deb`;

export const debPath = (place: string, one: Package): string => `${place}/${debName(one)}`;

/** The packages' archives in the repository at `place`. */
export const archives = (place: string, all: readonly Package[]): FileSpec[] =>
  all.map((one) => file(debPath(place, one), debOf(one)));

function indexes(place: string, all: readonly Package[]): FileSpec[] {
  const stanzas = all.map((one) => {
    const deb = debOf(one);
    return `${controlOf(one)}Filename: ./${debName(one)}\nSize: ${deb.length}\nSHA256: ${digest("sha256", deb)}\n\n`;
  });
  const index = stanzas.join("");
  const release = `Origin: in-house\nSuite: stable\nDate: Wed, 01 May 2024 00:00:00 UTC
SHA256:\n ${digest("sha256", index)} ${Buffer.byteLength(index)} Packages\n`;
  return [file(`${place}/Packages`, index), file(`${place}/Release`, release)];
}

/** A repository that is the machine's only source, as after `apt-get update`. */
export function repository(place: string, all: readonly Package[]): FileSpec[] {
  const list = (name: string) =>
    link(`/var/lib/apt/lists/${place.replaceAll("/", "_")}_._${name}`, `${place}/./${name}`);
  return [
    ...archives(place, all),
    ...indexes(place, all),
    ...["Packages", "Release"].map(list),
    file("/etc/apt/sources.list", `deb [trusted=yes] file:${place} ./\n`),
    file("/etc/apt/apt.conf.d/80unattended", APT_SETTINGS),
  ];
}

export interface Installed extends Package {
  /** dpkg's three words, if they are not those of a plainly installed package. */
  readonly status?: string;
}

/** The packages' files, and dpkg's records of them. Call it once, with all of them. */
export function installed(all: readonly Installed[]): FileSpec[] {
  const stanzas = all.map((one) => {
    const sums = conffilesOf(one).map(({ path, content }) => ` ${path} ${digest("md5", content)}\n`);
    const conffiles = sums.length > 0 ? `Conffiles:\n${sums.join("")}` : "";
    return `${controlOf(one).replace("\n", `\nStatus: ${one.status ?? INSTALLED}\n`)}${conffiles}\n`;
  });
  return [
    ...all.flatMap((one) => [
      ...one.files,
      file(infoPath(one, "list"), `/.\n${pathsOf(one).join("\n")}\n`),
      ...metadataOf(one).map((spec): FileSpec => ({ ...spec, kind: "file", path: infoPath(one, spec.path) })),
    ]),
    ...[STATUS, `${STATUS}-old`].map((path) => append(path, stanzas.join(""))),
  ];
}

/** For a poison: what turns a machine with the `healthy` packages into one with the `poisoned`. */
export function instead(healthy: readonly Installed[], poisoned: readonly Installed[]): FileSpec[] {
  const [before, after] = [installed(healthy), installed(poisoned)];
  const changed = after.filter((spec) => !before.some((old) => old.path === spec.path && old.content === spec.content));
  return [
    ...before.filter(({ path }) => !after.some((spec) => spec.path === path)).map(({ path }) => absent(path)),
    // Without a kind it takes the place of the healthy addition, where an append would follow it.
    ...changed.map((spec) => (spec.kind === "append" ? { path: spec.path, content: spec.content } : spec)),
  ];
}

/** What `dpkg-divert --local` records. */
export const diversion = (path: string): FileSpec => append(`${DATABASE}/diversions`, `${path}\n${path}.distrib\n:\n`);

export async function isDiverted({ files }: Look, path: string): Promise<boolean> {
  const lines = ((await files.text(`${DATABASE}/diversions`)) ?? "").split("\n");
  return lines.some((line, at) => at % 3 === 0 && line === path);
}

export interface PackageState {
  readonly version: string | undefined;
  /** Configured, whether or not it is on hold. */
  readonly isInstalled: boolean;
}

/** By name, from dpkg's status file. */
export async function states({ files }: Look): Promise<Map<string, PackageState>> {
  const stanzas = ((await files.text(STATUS)) ?? "").split(/\n\n+/, MOST_PACKAGES + 1);
  if (stanzas.length > MOST_PACKAGES) throw tooMuchIn(STATUS);
  return new Map(
    stanzas.map((stanza) => {
      const field = (name: string) => new RegExp(`^${name}: (.*)`, "m").exec(stanza)?.[1];
      const isInstalled = /^(install|hold) ok installed$/.test(field("Status") ?? "");
      return [field("Package") ?? "", { version: field("Version"), isInstalled }];
    }),
  );
}

/** dpkg has these very releases configured, and their programs are as they were shipped. */
export async function demandInstalled(look: Look, all: readonly Package[]): Promise<void> {
  const found = await states(look);
  for (const { name, version } of all) {
    const state = found.get(name);
    demand(state?.isInstalled && state.version === version, `${name} is not installed in its proper release.`);
  }
  await allInOrder(all.flatMap(payloadOf).map((spec) => demandKept(look, spec)));
}

export const areInstalled = async (look: Look, all: readonly Package[]): Promise<boolean> =>
  (await ifUp(demandInstalled(look, all).then(() => true))) ?? false;

/** Adds `fresh` to a repository that has `known`, and runs `apt-get update`. */
export async function publish(
  look: Look,
  place: string,
  known: readonly Package[],
  fresh: readonly Package[],
): Promise<void> {
  const specs = [...archives(place, fresh), ...indexes(place, [...known, ...fresh])];
  await look.install(specs.map(({ path, content }) => ({ kind: "file", path, content: content as string | Buffer })));
  await aptGet(look, "update");
}

export const aptGet = (look: Look, ...words: string[]): Promise<RunResult> =>
  look.subject(["/usr/bin/apt-get", "-y", ...words], { env: { DEBIAN_FRONTEND: "noninteractive" } });
