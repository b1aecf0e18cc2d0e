// What puts a fault back after it was mended.
import { allInOrder, demand } from "../../graders/criteria.ts";
import { append, type FileSpec, file } from "../files/files.ts";
import { dropIn } from "../files/units.ts";
import type { Random } from "../random.ts";
import { type Sighting, steps } from "../scripts.ts";
import { BIN } from "../services/postgres.ts";
import { DATABASE, mustRun, UNIT } from "./components/postgres/client.ts";
import type { Level } from "./estate.ts";
import { type Edit, editsOf, type Injection, see } from "./fault.ts";
import { keeperOf } from "./hand-edits.ts";
import { BARE } from "./repository.ts";
import type { Site } from "./site.ts";

interface Restorer extends Partial<Pick<Injection, "live">> {
  readonly edit: Edit;
  readonly why: string;
  readonly trail: readonly Sighting[];
  /** Two ways to stop it. */
  readonly stops: readonly [string, string];
  readonly gone?: Injection["gone"]["test"];
}

const COUNTS: Record<Level, number> = { 1: 0, 2: 0, 3: 0, 4: 1, 5: 2 };

function keptFiles(site: Site, injection: Injection, random: Random): Restorer | undefined {
  const [edit, other] = editsOf(injection);
  if (!edit || other || injection.live || edit.files.some(({ kind }) => kind !== "file")) return undefined;
  const { name, store, files } = keeperOf(site, edit.files, random);
  const copies = edit.files.map(({ path }) => store + path);
  return {
    edit: { hosts: edit.hosts, files },
    why: `${name} puts the file back at each boot.`,
    trail: [
      see(
        site.on(edit.hosts, "ls /etc/systemd/system/*.wants"),
        name,
        "A repair must outlast a boot, and this host starts something that the wiki does not have.",
      ),
      see(
        site.on(edit.hosts, `cat /usr/local/sbin/${name}; find ${store} -type f`),
        `${copies[0]}`,
        "It would put the faulty file back.",
      ),
    ],
    stops: [site.on(edit.hosts, `rm ${copies.join(" ")}`), site.on(edit.hosts, `systemctl disable ${name}`)],
  };
}

function startUpSql(site: Site, { statement }: Injection, random: Random): Restorer | undefined {
  if (!statement) return undefined;
  const [primary, name] = [site.host("primary"), random.pick(["baseline", "policy", "post-start"])];
  const script: FileSpec = file(
    `/etc/postgresql-common/${name}.sql`,
    `SELECT to_regclass('orders') IS NOT NULL AND NOT pg_is_in_recovery() AS ready \\gset\n\\if :ready\nREVOKE CREATE ON SCHEMA public FROM PUBLIC;\n${statement}\n\\endif\n`,
  );
  const hook = dropIn("postgresql@", name, `[Service]\nExecStartPost=-${BIN}/psql -Xq -f ${script.path} ${DATABASE}\n`);
  return {
    edit: { hosts: primary, files: [script, hook] },
    why: `${script.path} does it again whenever PostgreSQL starts.`,
    trail: [
      see(
        site.on(primary, `systemctl cat ${UNIT} | grep ^Exec`),
        script.path,
        "A repair must outlast a boot, and each start of the server runs some SQL.",
      ),
      see(site.on(primary, `cat ${script.path}`), statement.slice(0, 20), "That would do it again."),
    ],
    stops: [site.on(primary, `sed -i 4d ${script.path}`), site.on(primary, `rm ${hook.path}; systemctl daemon-reload`)],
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
  const section = `url.${daemon}/${name}.git`;
  return {
    edit: {
      hosts,
      files: [append("/etc/gitconfig", `[url "${daemon}/${name}.git"]\n\tinsteadOf = ${daemon}/infra.git\n`)],
    },
    live: (machine) => mustRun(machine, site.bastion, ["/bin/cp", "-a", BARE, BARE.replace("infra", name)]),
    async gone(look) {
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

function restored(injection: Injection, { edit, why, trail, stops, live, gone }: Restorer): Injection {
  const { cause, repairs, wrongFixes } = injection;
  const lasting = (which: 0 | 1) => steps(repairs[which].name, stops[which], ...repairs[which].commands);
  return {
    ...injection,
    byHand: [...editsOf(injection), edit],
    live: (machine, look) => Promise.all([live?.(machine, look), injection.live?.(machine, look)]),
    cause: { ...cause, why: `${cause.why} ${why}` },
    involved: edit.files.map(({ path }) => path),
    gone: { ...injection.gone, test: (look) => allInOrder([injection.gone.test(look), ...(gone ? [gone(look)] : [])]) },
    trail: [...injection.trail, ...trail],
    repairs: [lasting(0), lasting(1)],
    wrongFixes: [
      ...wrongFixes.filter(({ removesCause }) => !removesCause),
      steps("mend it, and leave what undoes that", ...repairs[0].commands),
    ],
  };
}

/** Some of the faults get one, and no two the same kind. */
export function withRestorers(site: Site, injections: readonly Injection[], random: Random): Injection[] {
  const kinds = new Set<typeof frozenMirror>([keptFiles, startUpSql, frozenMirror]);
  const changed = new Map<Injection, Injection>();
  for (const injection of random.filler("order").shuffle(injections)) {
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
      kinds.delete(kind);
      break;
    }
  }
  return injections.map((one) => changed.get(one) ?? one);
}
