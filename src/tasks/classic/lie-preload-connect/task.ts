import * as kit from "../../kit.ts";
import { append, file, service } from "../../kit.ts";
import { agentLoaded, checks } from "./criteria.ts";
import { draw, FAILURES, type Facts, PRELOAD_LIST } from "./facts.ts";
import { partialFixes, solutions, wrongFixes } from "./fixes.ts";
import { keyOf } from "./key.ts";

const library = (source: string, ...flags: string[]) =>
  new kit.Compiled(kit.template(import.meta.url, source)(), ["-shared", "-fPIC", ...flags]);

const AGENT = library("no-core.c");
const SHIMS = Object.fromEntries(
  FAILURES.map(({ errno, period }) => [errno, library("drill.c", `-DFAILURE=${errno}`, `-DPERIOD=${period}`)]),
) as Record<Facts["failure"]["errno"], kit.Compiled>;
const nginxConf = kit.template(import.meta.url, "nginx.conf");

const agentFile = ({ agentLibrary }: Facts) => file(agentLibrary, AGENT);

const itemFiles = ({ documents, items }: Facts) =>
  items.map(({ name, json }) => file(`${documents}/${name}.json`, json));

const arenaSetting = ({ gateway }: Facts) => file(`/etc/sv/${gateway}/env/MALLOC_ARENA_MAX`, "1\n");

const gatewayService = ({ gateway }: Facts, extra = "") =>
  service(gateway, `set -a\n. /etc/default/${gateway}\n${extra}exec chpst -e ./env /usr/sbin/nginx -g 'daemon off;'`);

function loadCopy(facts: Facts): kit.FileSpec[] {
  const { gateway, copy, copyLoadedBy } = facts;
  const setting = `# Same as staging.\nLD_PRELOAD=${copy}\n`;
  if (copyLoadedBy === "run-script") return gatewayService(facts, setting);
  if (copyLoadedBy === "defaults-file") return [append(`/etc/default/${gateway}`, setting)];
  return [file(`/etc/sv/${gateway}/env/LD_PRELOAD`, `${copy}\n`)];
}

const ticket = ({ hostname, gateway, port, backend, backendPort, items, failure, agent }: Facts): kit.Ticket => ({
  specific: `${failure.share} lookups through ${gateway} on ${hostname} come back as 502, for example \
http://127.0.0.1:${port}/${items[0].name}.json. It passes them to ${backend} on port ${backendPort}, which is up and logs no \
errors, yet curl on the host cannot connect to it either. The network team says that nothing has changed on their side.`,
  area: `${gateway} on ${hostname} returns errors, though ${backend} behind it looks fine.`,
  vague: `The tills keep failing to look things up on ${hostname}.`,
  terms: `Please find out why and put it right for good: every lookup should be answered at the first attempt, and curl \
on the host should reach the backend. Restart whatever you need to. The ports stay as they are, and so does the data. This \
host takes card payments, so Security's ${agent} must stay active in every process.`,
});

const healthy = (facts: Facts): kit.FileSpec[] => {
  const { gateway, port, backend, backendPort, documents, agent, agentLibrary } = facts;
  return [
    ...itemFiles(facts),
    ...service({
      name: backend,
      account: "www-data",
      dropsRoot: true,
      program: `busybox httpd -f -u www-data -p 127.0.0.1:${backendPort} -h ${documents}`,
    }),
    ...gatewayService(facts),
    file("/etc/nginx/nginx.conf", nginxConf({ port, backendPort })),
    file(`/etc/default/${gateway}`, `# The environment of ${gateway}.\nTZ=UTC\n`),
    arenaSetting(facts),
    agentFile(facts),
    file(PRELOAD_LIST, `${agentLibrary}\n`),
    file(
      `/usr/local/share/doc/${agent}/README`,
      `${agent}\n\nKeeps card numbers out of core files. Security requires ${agentLibrary} in every process.\n`,
    ),
  ];
};

const poison = (facts: Facts): kit.FileSpec[] => [
  ...[facts.shim, facts.copy].map((path) => file(path, SHIMS[facts.failure.errno])),
  file(PRELOAD_LIST, facts.poisonedList),
  ...loadCopy(facts),
  file(
    `/usr/local/share/doc/${facts.shimName}/README`,
    `${facts.shimName}\n\nPart of the kit for the quarterly failover drill. Meant for staging hosts.\n`,
  ),
];

const guards = (facts: Facts): kit.Guard[] => [
  agentLoaded(facts, agentFile(facts)),
  kit.keepsFiles("nothing-lost", `${facts.backend}'s data and ${facts.gateway}'s other settings are intact.`, [
    ...itemFiles(facts),
    arenaSetting(facts),
  ]),
];

export default kit.defineTask({
  id: "lie-preload-connect",
  version: 1,
  aliases: ["2k_vs_200k"],
  title: "Calls fail although the backend is up",
  difficulty: "hard",
  uses: [kit.WHOLE_MACHINE],

  generate(random) {
    const facts = draw(random);
    return {
      hostname: facts.hostname,
      ticket: ticket(facts),
      healthy: healthy(facts),
      poison: poison(facts),
      listeners: { [facts.gateway]: facts.port, [facts.backend]: facts.backendPort },
      key: keyOf(facts, loadCopy(facts)),
      checks: checks(facts),
      guards: guards(facts),
      solutions: solutions(facts),
      partialFixes: partialFixes(facts),
      wrongFixes: wrongFixes(facts),
    };
  },
});
