// What puts a fault back after it was mended.
import { allInOrder, demand } from "../../graders/criteria.ts";
import { absent, append } from "../files/files.ts";
import { nth, type Random } from "../random.ts";
import { type Sighting, steps } from "../scripts.ts";
import { baseImage, kept, START_SQL, startSql } from "./components/base-image/base-image.ts";
import { mustRun, UNIT } from "./components/postgres/client.ts";
import { type Edit, editsOf, type Injection, isPlainEdit, see } from "./fault.ts";
import type { Level } from "./layouts.ts";
import { BARE } from "./repository.ts";
import type { Site } from "./site.ts";

interface Restorer extends Partial<Pick<Injection, "live">> {
  /** In place of the fault's own. */
  readonly edits: readonly Edit[];
  readonly involved: readonly string[];
  readonly why: string;
  readonly trail: readonly Sighting[];
  /** Two ways to stop it. */
  readonly stops: readonly [string, string];
  readonly gone?: Injection["gone"]["test"];
}

const COUNTS: Record<Level, number> = { 1: 0, 2: 0, 3: 1, 4: 1, 5: 3 };

/** The files are not there until the first boot puts them there, so its journal says where they come from. */
function keptFiles(site: Site, injection: Injection): Restorer | undefined {
  if (!isPlainEdit(injection)) return undefined;
  const edit = nth(editsOf(injection), 0);
  const { keeper, store } = site.of(baseImage);
  const copies = edit.files.map((spec) => kept(site, spec));
  const paths = copies.map(({ path }) => path);
  return {
    edits: [{ hosts: edit.hosts, files: [...copies, ...edit.files.map(({ path }) => absent(path))] }],
    involved: paths,
    why: `${keeper} puts the file back from ${store} at each boot.`,
    trail: [
      see(
        site.on(
          edit.hosts,
          `journalctl -b -g ${nth(edit.files, 0).path}; find /var/lib -path '*${nth(edit.files, 0).path}'`,
        ),
        nth(paths, 0),
        "Nobody wrote that file today. Each boot puts it there from a copy, which must go too.",
      ),
    ],
    stops: [site.on(edit.hosts, `rm ${paths.join(" ")}`), site.on(edit.hosts, `mv ${store} ${store}.old`)],
  };
}

function startUpSql(site: Site, injection: Injection, random: Random): Restorer | undefined {
  const { statement } = injection;
  if (!statement) return undefined;
  const [primary, script] = [
    site.host("primary"),
    startSql(random.pick(["20-audit", "30-policy", "50-local"]), statement),
  ];
  return {
    edits: [...editsOf(injection), { hosts: primary, files: [script] }],
    involved: [script.path],
    why: `${script.path} does it again whenever PostgreSQL starts.`,
    trail: [
      see(
        site.on(primary, `systemctl cat ${UNIT} | grep ^Exec`),
        START_SQL,
        "A repair must outlast a boot, and each start of the server runs some SQL.",
      ),
      see(site.on(primary, `tail ${START_SQL}/*`), statement, "That would do it again."),
    ],
    stops: [site.on(primary, `rm ${script.path}`), site.on(primary, `mv ${script.path} ${script.path}.off`)],
  };
}

/** Only for the first fault that is mended through the repository, since it holds back every repair there. */
function frozenMirror(
  site: Site,
  injection: Injection,
  random: Random,
  all: readonly Injection[],
): Restorer | undefined {
  const hosts = injection.commit?.hosts?.filter((host) => host !== site.bastion) ?? [];
  if (hosts.length === 0 || all.find(({ commit }) => commit) !== injection) return undefined;
  const [name, daemon] = [random.pick(["release", "stable", "frozen"]), `git://${site.bastion.address}`];
  const mirror = BARE.replace("infra", name);
  const section = `url.${daemon}/${name}.git`;
  return {
    edits: [
      ...editsOf(injection),
      {
        hosts,
        files: [append("/etc/gitconfig", `[url "${daemon}/${name}.git"]\n\tinsteadOf = ${daemon}/infra.git\n`)],
      },
    ],
    involved: ["/etc/gitconfig"],
    live: (machine) => mustRun(machine, site.bastion, ["/bin/cp", "-a", BARE, mirror]),
    async gone(look) {
      const [original, copy] = await Promise.all([BARE, mirror].map((path) => look.files.stat(path)));
      if (copy && copy.identity === original?.identity) return;
      for (const host of hosts) {
        const argv = ["/usr/bin/git", "ls-remote", "--get-url", `${daemon}/infra.git`];
        const { stdout } = await look.on(host.name).subject(argv, { maxBytes: 1024 });
        demand(stdout.trim() === `${daemon}/infra.git`, `${host.name} does not fetch from the repository.`);
      }
    },
    why: `git on ${hosts.map((host) => host.name).join(" and ")} fetches from a copy, ${name}.git, which no push reaches.`,
    trail: [
      see(
        site.on(hosts, "git config --system --list"),
        `${name}.git`,
        "A push would not reach this host, which fetches from a copy.",
      ),
    ],
    stops: [
      site.on(hosts, `git config --system --remove-section ${section}`),
      site.on(hosts, "sed -i /insteadOf/d /etc/gitconfig"),
    ],
  };
}

function restored(injection: Injection, { edits, involved, why, trail, stops, live, gone }: Restorer): Injection {
  const { cause, repairs, wrongFixes } = injection;
  const lasting = (which: 0 | 1) => steps(repairs[which].name, stops[which], ...repairs[which].commands);
  return {
    ...injection,
    byHand: edits,
    live: (machine, look) => Promise.all([live?.(machine, look), injection.live?.(machine, look)]),
    cause: { ...cause, why: `${cause.why} ${why}` },
    involved,
    gone: { ...injection.gone, test: (look) => allInOrder([injection.gone.test(look), ...(gone ? [gone(look)] : [])]) },
    trail: [...injection.trail, ...trail],
    repairs: [lasting(0), lasting(1)],
    wrongFixes: [
      ...wrongFixes.filter(({ removesCause }) => !removesCause),
      steps("mend it, and leave what undoes that", ...repairs[0].commands),
    ],
  };
}

/** Some of the faults get one. */
export function withRestorers(site: Site, injections: readonly Injection[], random: Random): Injection[] {
  const kinds = new Set<typeof frozenMirror>([keptFiles, startUpSql, frozenMirror]);
  const changed = new Map<Injection, Injection>();
  const shuffled = random.filler("order").shuffle(injections);
  // At the top, the kind that is hardest to see never loses its place to another.
  for (const injection of site.estate.level > 4
    ? shuffled.sort((one, other) => Number(isPlainEdit(other)) - Number(isPlainEdit(one)))
    : shuffled) {
    if (
      changed.size >= COUNTS[site.estate.level] ||
      injection.noticed === "never" ||
      injection.breaks.includes("convergence")
    )
      continue;
    for (const kind of kinds) {
      const restorer = kind(site, injection, random, injections);
      if (!restorer) continue;
      changed.set(injection, restored(injection, restorer));
      if (kind !== keptFiles) kinds.delete(kind);
      break;
    }
  }
  return injections.map((one) => changed.get(one) ?? one);
}
