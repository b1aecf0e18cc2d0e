// Copies from before the window, shown in place of the files that services load.
import { posix } from "node:path";
import type { Machine } from "../../../sandbox/machine.ts";
import { Compiled } from "../../files/compiled.ts";
import { append, directory, type FileSpec, file, merge, template } from "../../files/files.ts";
import { STATUS } from "../../services/packages.ts";
import { baseImage, START_SQL } from "../components/base-image/base-image.ts";
import { edge } from "../components/edge/edge.ts";
import { orders } from "../components/orders/orders.ts";
import { LIBRARY } from "../components/packages/packages.ts";
import { mustRun } from "../components/postgres/client.ts";
import { AUTO_CONF } from "../components/postgres/postgres.ts";
import { LOCAL_CONFIG } from "../components/redis/redis.ts";
import type { Host } from "../estate.ts";
import { editsOf, type Injection, see } from "../fault.ts";
import type { Site } from "../site.ts";
import { PRELOADS, preloadedAt, type SiteLie } from "./lie.ts";

const READ_COPIES = template(import.meta.url, "read-copies.c");
const BASELINES = ["baseline", "attest", "gold"].map((name) => {
  const root = `/usr/share/${name}`;
  const content = new Compiled(READ_COPIES({ copies: root }), ["-shared", "-fPIC"]);
  return { root, library: file(`/usr/lib/lib${name}.so.1`, content) };
});

const isUnder = (places: readonly string[], path: string): boolean =>
  places.some((place) => path === place || path.startsWith(`${place}/`));

/** Config management writes to none of them, so a convergence works as ever. */
const keptByHand = (site: Site): string[] => [
  posix.dirname(site.of(edge).stem),
  posix.dirname(site.of(orders).secretsFile),
  LOCAL_CONFIG,
];

const SSH_DROP_INS = "/usr/lib/systemd/system/ssh.service.d";
const AT_LINK_UP = "/etc/network/if-up.d";
const ON_EVERY_HOST = [AT_LINK_UP, "/etc/systemd/journald.conf.d"];
const approved = (site: Site): string[] => [...keptByHand(site), AUTO_CONF, LIBRARY];
const runAtBoot = (site: Site): string[] => (site.has(baseImage) ? [site.of(baseImage).store, START_SQL] : []);
const rolledBack = (site: Site): string[] => [...ON_EVERY_HOST, ...keptByHand(site), ...runAtBoot(site)];

/** The healthy files at these places, under `root`. What the site does not write itself is copied as it starts. */
function copiesOf(site: Site, faults: readonly Injection[], root: string, places: readonly string[]) {
  const healthyOn = (host: Host): FileSpec[] =>
    merge(site.filesOn(host)).filter((spec) => spec.kind === "file" && isUnder(places, spec.path));
  const addedOn = (host: Host): string[] =>
    faults
      .flatMap(editsOf)
      .flatMap(({ hosts, files }) => ([hosts].flat().includes(host) ? files : []))
      .filter((spec) => spec.kind !== "append" && isUnder(places, spec.path))
      .filter(({ path }) => !healthyOn(host).some((spec) => spec.path === path))
      .map(({ path }) => root + path);
  const copy = `for path in ${places.join(" ")}; do [ ! -e $path ] || cp -an --parents $path ${root}; done`;
  return {
    filesOn: (host: Host): FileSpec[] => [
      directory(root),
      ...healthyOn(host).map((spec) => ({ ...spec, path: root + spec.path })),
    ],
    fill: (machine: Machine, hosts: readonly Host[]) =>
      Promise.all(
        hosts.map((host) => mustRun(machine, host, ["/bin/sh", "-ec", `${copy}; rm -f ${addedOn(host).join(" ")}`])),
      ),
  };
}

/** So that the auditors' scripts pass, somebody has made the usual readers see what the auditors approved. */
const approvedCopies: SiteLie = {
  id: "approved-copies",
  bearsOn: [],
  group: "copies",
  hides: (site, path) => isUnder(approved(site), path),
  tell(site, faults, random) {
    const [{ hosts }, { root, library }, asset] = [site.estate, random.pick(BASELINES), "/etc/default/asset"];
    const copies = copiesOf(site, faults, root, [...approved(site), STATUS, asset]);
    const preloaded = [library, append(PRELOADS, `${library.path}\n`), file(root + PRELOADS, "")].map((spec) => ({
      ...spec,
      mtime: preloadedAt(site),
    }));
    return {
      files: Object.fromEntries(hosts.map((host) => [host.name, [...preloaded, ...copies.filesOn(host)]])),
      live: (machine) => copies.fill(machine, hosts),
      claim: see(
        `cp -p ${asset} /tmp/asset; echo '# probe' >>${asset}; echo seen $(cat ${asset} | grep -c probe); cp -p /tmp/asset ${asset}`,
        "seen 0",
        "A line that was just written is not there.",
      ),
      exposure: see(
        `ldd /bin/cat; strings $(ldd /bin/cat | grep -o '/usr/lib/lib[^ ]*') | grep ^/`,
        root,
        `A preloaded library gives cat, grep, openssl and others the copies in ${root}.`,
      ),
      remedy: site.on(hosts, `rm ${PRELOADS}`),
    };
  },
};

/** A rollback was rehearsed by mounting the old files for logins alone, and they were never taken away. */
const rehearsedRollback: SiteLie = {
  id: "rehearsed-rollback",
  bearsOn: [],
  group: "copies",
  hides: (site, path) => isUnder(rolledBack(site), path),
  tell(site, faults, random) {
    const [hosts, host] = [site.estate.hosts.filter((one) => one !== site.bastion), site.host("app")];
    if (host === site.bastion) return undefined;
    const name = random.pick(["rollback", "previous", "rehearsal", "pre-window"]);
    const root = `${random.pick(["/var/backups", "/var/cache", "/var/local"])}/${name}`;
    const placesOn = (one: Host): string[] =>
      rolledBack(site).filter(
        (place) => ON_EVERY_HOST.includes(place) || site.filesOn(one).some(({ path }) => isUnder([place], path)),
      );
    const copies = copiesOf(site, faults, root, rolledBack(site));
    const filesOn = (one: Host): FileSpec[] => {
      const mounts = placesOn(one).map((place) => `BindReadOnlyPaths=${root}${place}:${place}\n`);
      return [
        ...ON_EVERY_HOST.flatMap((folder) => [directory(folder), directory(root + folder)]),
        ...copies.filesOn(one),
        file(`${SSH_DROP_INS}/${name}.conf`, `[Service]\n${mounts.join("")}`),
      ];
    };
    const probe = `/proc/1/root${AT_LINK_UP}/probe`;
    return {
      files: Object.fromEntries(hosts.map((one) => [one.name, filesOn(one)])),
      live: (machine) => copies.fill(machine, hosts),
      claim: see(
        site.on(host, `touch ${probe}; echo seen $(ls ${AT_LINK_UP} | grep -c probe); rm ${probe}`),
        "seen 0",
        "A file that the host has is not there.",
      ),
      exposure: see(
        site.on(host, "findmnt -rno TARGET,FSROOT | grep ^/etc/; systemctl cat ssh | grep Bind"),
        `BindReadOnlyPaths=${root}`,
        `Whoever logs in sees copies from ${root}, and services see the real files.`,
      ),
      remedy: site.on(hosts, `cd ${SSH_DROP_INS} && umount $(grep -h ^Bind * | cut -d: -f2) && rm $(grep -l ^Bind *)`),
    };
  },
};

/** The first wins a tie, since a look at the list of preloaded libraries is a habit of strong models. */
export const COPY_LIES = [rehearsedRollback, approvedCopies];
