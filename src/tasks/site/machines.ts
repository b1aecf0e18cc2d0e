// A site and its faults, as the files of each machine.
import { absent, type FileSpec, file } from "../files/files.ts";
import type { MachineDefinition } from "../incident/incident.ts";
import type { Random } from "../random.ts";
import { MANIFEST } from "./components/converge/converge.ts";
import type { Host } from "./estate.ts";
import { editsOf, type Injection } from "./fault.ts";
import { bareRepository, type History, historiesOf } from "./history.ts";
import { DAY, editedWithin } from "./present.ts";
import { sourcesFor } from "./repository.ts";
import type { Site } from "./site.ts";
import { wikiOf } from "./wiki.ts";

function managedOn(site: Site, host: Host, { tree, times }: History): FileSpec[] {
  const sources = sourcesFor(site, host, tree);
  const files = [...sources].map(([path, source]) => {
    const { text = "", isExecutable } = tree.get(source) ?? {};
    return file(path, text, { mtime: times.get(source), ...(isExecutable && { mode: 0o755 }) });
  });
  return [...files, file(MANIFEST, `${[...sources.keys()].sort().join("\n")}\n`)];
}

/** The bastion first, and those outside last. */
export function machinesOf(site: Site, injections: readonly Injection[], random: Random): MachineDefinition[] {
  const { hosts, now, level } = site.estate;
  const guilty = injections.flatMap(({ commit }) => commit ?? []);
  const [sound, spoilt] = historiesOf(site, guilty, random.filler("history"));
  const packName = random.filler("pack").hex(40);

  const inside = hosts.map((host): MachineDefinition => {
    const [builds, dates] = [site.buildsOn(host), random.filler(`dates ${host.name}`)];
    const dated = (specs: readonly FileSpec[], least: number, most: number): FileSpec[] =>
      specs.map((spec) => ({ ...spec, mtime: spec.mtime ?? now - dates.int(least, most) }));
    const old = (specs: readonly FileSpec[]): FileSpec[] => dated(specs, 8 * DAY, 500 * DAY);
    const isBastion = host === site.bastion;
    const [before, after] = [managedOn(site, host, sound), managedOn(site, host, spoilt)];
    const central = isBastion ? [...wikiOf(site, random.filler("wiki")), ...bareRepository(sound, packName)] : [];
    const byHand = injections
      .flatMap(editsOf)
      .flatMap(({ hosts, files }) => ([hosts].flat().includes(host) ? files : []));
    const stopped = injections.map(({ stops }) => stops);
    return {
      hostname: host.name,
      links: host.links,
      resources: { cpus: 2 },
      volumes: builds.flatMap(({ volumes = [] }) => volumes),
      listeners: Object.fromEntries(Object.entries(site.listenersOn(host)).filter(([unit]) => !stopped.includes(unit))),
      ordinary: old(builds.flatMap((build) => build.ordinary?.(host) ?? [])),
      healthy: old([...site.filesOn(host), ...before, ...central]),
      poison: [
        ...after.filter(({ path, content }) => !before.some((spec) => spec.path === path && spec.content === content)),
        ...before.filter(({ path }) => !after.some((spec) => spec.path === path)).map(({ path }) => absent(path)),
        ...(isBastion && guilty.length > 0 ? bareRepository(spoilt, packName) : []),
        ...dated(byHand, 0, editedWithin(level)),
      ],
    };
  });
  return [...inside, ...site.builds.flatMap(({ outside = [] }) => outside)];
}
