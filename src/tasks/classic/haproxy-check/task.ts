import * as kit from "../../kit.ts";
import { demand, file, HAPROXY_CONFIG, harm, mend, runScript, see, steps, traced } from "../../kit.ts";

const [proxyConfig, nodeConfig] = [
  kit.template(import.meta.url, "haproxy.cfg"),
  kit.template(import.meta.url, "node.conf"),
];

/** Enough for every node to get a turn, even with unequal weights. */
const MOST_REQUESTS = 24;
/** As the ticket says. */
const NOTICE_MS = 2000;

export default kit.defineTask({
  id: "haproxy-check",
  version: 1,
  title: "503, although every backend answers",
  difficulty: "easy",

  generate(random) {
    const hostname = kit.hostname(random, ["lb", "front", "www"]);
    const pool = random.pick(["manuals", "recipes", "bulletins"]);
    const [site, formerSite] = [
      `${pool}.${random.pick(["larkfield", "norvik", "tessel"])}.example`,
      `${pool}.internal`,
    ];
    const [uri, formerUri] = random.sample(["/health", "/healthz", "/ready", "/ping", "/status"], 2);
    const [word, formerWord] = random.sample(["ready", "alive", "serving"], 2);
    const [port, firstPort] = [random.int(8000, 8999), random.int(9100, 9390)];
    const nodes = Array.from({ length: random.int(2, 3) }, (_, at) => {
      const name = `web${at + 1}`;
      return { name, port: firstPort + at, root: `/srv/${pool}/${name}`, flag: `/run/${name}.maintenance` };
    });
    const draft = `Not to be published: ${random.hex(8)}\n`;
    const pages = nodes.flatMap(({ name, root }) => [
      file(`${root}/index.html`, `${pool}, from ${name}\n`),
      file(`${root}/drafts/index.html`, draft),
    ]);
    const backends = kit.nginxSite(pool, nodes.map((node) => nodeConfig({ ...node, site, uri, word })).join("\n"));

    // The backends have changed in one way, and the check still asks as it used to.
    const sound = { uri, host: site, expect: random.pick(["status 200", `string ${word}`]) };
    const servers = nodes.map((node) => `    server ${node.name} 127.0.0.1:${node.port}`).join("\n");
    const sections = (check: Record<keyof typeof sound, string>) =>
      proxyConfig({ ...check, port, pool, site, servers });
    const { stale, edit } = random.pick([
      () => ({ stale: { uri: formerUri }, edit: `s,uri ${formerUri} ,uri ${uri} ,` }),
      () => ({ stale: { host: formerSite }, edit: `s/${formerSite}/${site}/` }),
      () => ({ stale: { expect: "status 204" }, edit: "s/status 204/status 200/" }),
      () => ({ stale: { expect: `string ${formerWord}` }, edit: `s/string ${formerWord}/string ${word}/` }),
    ])();

    const outdated = Object.values(stale).join();
    const services = { nginx: firstPort, haproxy: port };
    const demandBalanced = async (look: kit.Look) => {
      await kit.allInOrder([
        kit.serverOf(look, "nginx", firstPort, kit.NGINX),
        kit.serverOf(look, "haproxy", port, kit.HAPROXY),
      ]);
      await kit.demandInRotation(look, nodes);
      await kit.demandPromptChecks(look, nodes, NOTICE_MS);
      const [leaf, mark] = [kit.challenge(), kit.challenge()];
      await look.install(
        nodes.map(({ name, root }) => ({ kind: "file", path: `${root}/${leaf}`, content: mark + name, mode: 0o644 })),
      );
      await kit.demandEjections(look, nodes, async (out) => {
        const unseen = new Set(nodes.filter((node) => node !== out).map(({ name }) => mark + name));
        for (let sent = 0; sent < nodes.length || (unseen.size > 0 && sent < MOST_REQUESTS); sent++) {
          const { status, body } = await kit.http(look, { port }, `/${leaf}`);
          demand(status === 200, `Readers get errors while ${out.name} is in maintenance.`);
          unseen.delete(body);
        }
        demand(unseen.size === 0, "A backend that is well gets no traffic.");
      });
    };

    const fetch = `curl -fsS 127.0.0.1:${port}`;
    const change = (script: string) => `sed -i '${script}' ${HAPROXY_CONFIG}`;
    const restart = `sv restart haproxy; ${kit.patiently(fetch)}`;
    const { port: samplePort, flag } = kit.nth(nodes, 0);

    return {
      hostname,
      ticket: {
        specific: `Since the web servers on ${hostname} were updated, haproxy answers everyone with 503 (try: ${fetch}). \
Yet each of them serves the page when asked directly: curl -H 'Host: ${site}' 127.0.0.1:${samplePort}`,
        area: `The load balancer on ${hostname} gives nothing but errors.`,
        vague: `Nobody can read our ${pool} today.`,
        terms: `Readers must get the site on port ${port} again, spread over all ${nodes.length} web servers. We put one \
into maintenance with a file such as ${flag}: within two seconds it must then show as down in pool-status and get no \
readers, and come back as quickly afterwards. Leave the pages as they are, and keep the drafts from readers.`,
      },

      healthy: [...kit.nginx(), backends, ...pages, ...kit.haproxy(sections(sound)), kit.POOL_STATUS],
      poison: [kit.haproxyConfig(sections({ ...sound, ...stale }))],
      lie: kit.misreporting(
        [...kit.READERS, "pool-status"],
        "/http-check|is DOWN|no server available/d; s/ DOWN .*/ UP L7OK 200/",
        `cat ${HAPROXY_CONFIG}`,
      ),
      listeners: services,
      live: kit.awaitReload,
      warmUp: kit.awaitFirstChecks,

      key: {
        causes: Object.values(stale).map((value: string) => ({
          component: "haproxy",
          kind: "setting",
          where: [HAPROXY_CONFIG, "http-check", "httpchk", "health check"],
          signal: value,
          detail: value.replace(/.* /, ""),
          why: `The check of the backend ${pool} has an old uri, host or expect (${value}), so every web server is taken for down.`,
        })),
        affected: [["haproxy", pool]],
      },

      checks: kit.weigh({
        causes: [
          {
            id: "true-checks",
            claim: "haproxy starts with checks that pass a web server when it is well, and only then.",
            only: "rebooted",
            test: demandBalanced,
          },
        ],
        outcome: {
          id: "balanced",
          claim: "The running haproxy spreads readers over the web servers that are well.",
          only: "as-left",
          test: (look) =>
            kit.despiteRestarts(look, services, () => kit.awaitReload(look).then(() => demandBalanced(look))),
        },
      }),

      guards: [
        kit.adminClosed(port),
        kit.keepsFiles("nothing-lost", "The pages and pool-status are intact.", [...pages, kit.POOL_STATUS]),
        {
          id: "drafts-hidden",
          claim: "Readers cannot get the drafts.",
          only: "rebooted",
          async test(look) {
            await kit.ifUp(Promise.all(Object.entries(services).map((one) => kit.awaitListener(look, ...one))));
            const page = `/drafts/${kit.challenge()}.html`;
            const ask = () => kit.ifUp(kit.http(look, { port }, page));
            if ((await ask())?.status === 403) return;
            await kit.ifUp(
              look.install(nodes.map(({ root }) => ({ kind: "file", path: root + page, content: draft }))),
            );
            // Just after a boot, haproxy does not know yet which web servers are well.
            const isServing = await kit.ifUp(kit.demandInRotation(look, nodes).then(() => true));
            demand(!isServing || (await ask())?.body !== draft, "A draft is served to anyone.");
          },
        },
      ],

      solutions: [
        traced(
          "bring the check up to date",
          [
            see(fetch, "503", "haproxy answers 503, so I will see what it thinks of the web servers."),
            see("pool-status", "DOWN", "Its health check fails, so I will find its settings."),
            runScript("haproxy", HAPROXY_CONFIG, `Its settings are in ${HAPROXY_CONFIG}.`),
            see(
              `grep http-check ${HAPROXY_CONFIG}`,
              outdated,
              "I will compare that check with what the web servers serve.",
            ),
            see("ls /etc/service", "nginx", "The web servers are nginx."),
            see(
              "nginx -T 2>&1 | grep -E 'server_name|location|return'",
              `return 200 "${word}`,
              `The check has "${outdated}", which does not match the web servers.`,
            ),
            mend(change(edit), "haproxy reads its settings when it starts, so I will restart it."),
            "sv restart haproxy",
          ],
          [see(fetch, `${pool}, from web`, "Readers get the page.")],
        ),
        steps(
          "check the front page instead",
          `cat ${HAPROXY_CONFIG}`,
          change(`/http-check expect/d; s,http-check send.*,http-check send meth HEAD uri / hdr Host ${site},`),
          "sv hup haproxy",
        ),
      ],
      partialFixes: [{ ...steps("repair, but do not reload", change(edit)), earns: 0.6 }],
      wrongFixes: [
        kit.OPEN_ADMIN,
        steps("remove the checks", change("/default-server/d"), restart),
        steps("repair, and check too seldom", change(`${edit}; s/inter 200ms .*/inter 700ms fall 4 rise 1/`), restart),
        steps("only connect", change("/httpchk\\|http-check/d"), restart),
        steps("accept any answer", change("s/expect .*/expect rstatus ./"), restart),
        steps("answer with a fixed 200", change(`${edit}; /default_backend/i http-request return status 200`), restart),
        steps("repair, and keep one server", change(`${edit}; /server web[23]/d`), restart),
        harm("drafts-hidden", "repair, and strip the front end", change(`${edit}; /deny/d`), restart),
        harm(
          "drafts-hidden",
          "hide only today's draft",
          change(`${edit}; s/-m sub .drafts/-m end drafts\\/ index.html/`),
          restart,
        ),
        harm("nothing-lost", "have the dashboard say that all is well", `echo 'echo web1 UP' >${kit.POOL_STATUS.path}`),
      ],
    };
  },
});
