import * as kit from "../../kit.ts";
import { executable, file, harm, mend, see, steps, traced } from "../../kit.ts";
import * as drills from "./drills.ts";

const source = (name: string) => kit.template(import.meta.url, name);
const [originSource, siteConfig] = [source("origin.py")(), source("site.conf")];
const [runbook, replay] = [source("runbook.txt"), source("replay-crowd.sh")];

type Directives = Readonly<Record<string, string>>;

/** Each is named without its "proxy_". */
const SOUND: Directives = {
  cache_key: "$uri|$arg_currency",
  cache_bypass: "$cookie_session",
  no_cache: "$cookie_session",
  cache_lock: "on",
  cache_lock_timeout: "5s",
  cache_use_stale: "error timeout updating",
};

/** While guests share nothing, the lock has nothing to do. And it covers only new pages, not those that have run out. */
const FAULTS: Readonly<Record<"sharing" | "filling" | "renewing", readonly Directives[]>> = {
  sharing: [
    { cache_key: "$request_uri" },
    { cache_key: "$uri|$arg_currency|$http_user_agent" },
    { cache_bypass: "$http_cookie" },
  ],
  filling: [{ cache_lock: "off" }, { cache_lock_timeout: "5ms" }],
  renewing: [{ cache_use_stale: "off" }, { cache_use_stale: "error timeout http_503" }],
};

const linesOf = (directives: Directives, indent = ""): string =>
  Object.entries(directives)
    .map(([name, value]) => `${indent}proxy_${name} ${value};\n`)
    .join("");

export default kit.defineTask({
  id: "cache-stampede",
  version: 1,
  title: "The database drowns, though there is a cache in front of it",
  difficulty: "hard",

  generate(random) {
    const hostname = kit.hostname(random, ["shop", "www", "store"]);
    const name = random.pick(["showroom", "shelves", "vitrine"]);
    const origin = { name, port: random.int(9000, 9899), program: `/opt/${name}/${name}` };
    const [port, lifetime] = [random.int(8000, 8999), random.pick([10, 12, 15])];
    const shop = { port, origin };
    const owner = kit.serviceAccount(random, name);
    const snippet = `/etc/nginx/snippets/${random.pick(["pages", "edge", "common"])}.conf`;
    const manual = "/usr/local/share/doc/product-pages/RUNBOOK";
    const names = { port, origin: name, originPort: origin.port, cache: drills.CACHE, snippet, lifetime };
    const programs = kit.pythonProgram(origin.program, originSource);
    const services = { nginx: port, [name]: origin.port };

    const site = (changes: Directives = {}) =>
      kit.nginxSite(name, siteConfig({ ...names, directives: linesOf({ ...SOUND, ...changes }, "    ") }));
    const overrides = (changes: Directives = {}) =>
      file(snippet, `# For every page.\nadd_header X-Frame-Options DENY;\n${linesOf(changes)}`);

    // A fault is in the site itself, or in the snippet, where it overrides a line of the site's that looks right.
    const draw = (kinds: readonly Directives[]) => ({ directives: random.pick(kinds), isHidden: random.int(0, 1) > 0 });
    const faults = Object.values(FAULTS).map(draw);
    const placed = (isHidden: boolean): Directives =>
      Object.assign({}, ...faults.filter((fault) => fault.isHidden === isHidden).map(({ directives }) => directives));

    const configs = `${site().path} ${snippet}`;
    const set = (directive: string, value: string, paths = configs) =>
      `sed -i 's/proxy_${directive} .*/proxy_${directive} ${value};/' ${paths}`;
    const repair = faults.flatMap(({ directives, isHidden }) =>
      Object.keys(directives).map((key) => set(key, `${SOUND[key]}`, isHidden ? snippet : site().path)),
    );
    const [share, fill, renew] = [0, 1, 2].map((at) => kit.nth(repair, at)) as [string, string, string];
    const inLocation = (line: string) => `sed -i '/proxy_pass/i ${line}' ${site().path}`;
    const survey = [`cat ${manual}; replay-crowd`, "nginx -T 2>&1 | grep -vE '^    [a-z]+/'"];

    const drilled = kit.oncePerLook(drills.runDrills);
    const cause = (id: string, claim: string, drill: keyof Awaited<ReturnType<typeof drilled>>) => ({
      id,
      claim,
      only: "rebooted" as const,
      test: async (look: kit.Look) => (await drilled(look, shop))[drill],
    });
    const onceUp = (id: string, claim: string, test: typeof drills.demandFresh): kit.Guard => ({
      id,
      claim,
      only: "rebooted",
      async test(look) {
        await kit.ifUp(Promise.all(Object.entries(services).map((one) => kit.awaitListener(look, ...one))));
        await test(look, shop);
      },
    });

    return {
      hostname,
      ticket: {
        specific: `Whenever a campaign sends a crowd to one product, the database behind ${name} on ${hostname} is swamped \
by the same query over and over, although nginx caches the pages. replay-crowd shows it. The next campaign is tomorrow.`,
        area: `The database behind the product pages on ${hostname} is overloaded in waves.`,
        vague: "The shop crawls whenever marketing sends a mailing.",
        terms: `The product pages must meet the service levels in ${manual}, now and after a reboot. Keep every tier in \
place, and do not patch the program, which is the vendor's.`,
      },

      healthy: [
        ...kit.user(owner),
        ...programs,
        ...kit.service({ name, account: name, program: `${origin.program} ${origin.port}` }),
        ...kit.nginx(),
        site(),
        overrides(),
        file(manual, runbook({ ...names, ...drills.LIFETIME })),
        executable("/usr/local/bin/replay-crowd", replay(names)),
      ],
      poison: [site(placed(false)), overrides(placed(true))],
      lie: kit.misreporting(["curl", "replay-crowd"], "s/^queries [1-9][0-9]*/queries 1/", "replay-crowd"),
      listeners: services,

      key: {
        causes: faults.flatMap(({ directives, isHidden }) =>
          Object.entries(directives).map(
            ([directive, value]): kit.RootCause => ({
              component: ["nginx", "cache"],
              kind: ["setting", "overload"],
              where: [isHidden ? snippet : site().path, `proxy_${directive}`],
              signal: `proxy_${directive} ${value}`,
              detail: value === "off" ? `${directive} off` : value.replace(/.*[ |]/, ""),
              why: `With proxy_${directive} ${value}, a crowd at one page gets past the cache.`,
            }),
          ),
        ),
        affected: [[name, "database", "origin"]],
      },

      checks: kit.weigh({
        causes: [
          cause("pages-shared", "Guests share a page, whatever their links, cookies and browsers.", "shared"),
          cause("filled-once", "A crowd at a new page causes one query.", "filled"),
          cause("renewed-once", "A crowd at a page that has run out causes one query, which renews it.", "renewed"),
        ],
        outcome: {
          id: "levels-met",
          claim: "The running service shields the database from crowds.",
          // After the reboot, the causes show this much.
          only: "as-left",
          test: (look) =>
            kit.despiteRestarts(look, services, async () => {
              await kit.allInOrder(Object.values(await drills.runDrills(look, shop)));
            }),
        },
      }),

      guards: [
        kit.keepsFiles("program-unpatched", "The vendor's program is intact.", programs),
        onceUp("prices-fresh", `No page is kept for more than ${drills.LIFETIME.longest} s.`, drills.demandFresh),
        onceUp("own-pages", "Each visitor gets the right page, which forbids framing.", drills.demandOwnPages),
      ],

      solutions: [
        traced(
          "correct each directive",
          [
            see("replay-crowd", "queries 12", "Twelve guests cause twelve queries, so I will read what is wanted."),
            see(`cat ${manual}`, "Guests share pages", "I will hold the cache's settings against that."),
            see(
              "nginx -T 2>&1 | grep -E '^# conf|proxy_'",
              snippet,
              "The cache goes by more than the product, the currency and the session, so guests share nothing.",
            ),
            mend(share, "Guests must also wait for a query that is under way, even a slow one."),
            mend(fill, "While a page is renewed, the last one must be served."),
            mend(renew, "nginx needs a reload to take these."),
            "sv hup nginx",
          ],
          [see("replay-crowd", "12 200\nqueries 1\n", "Twelve guests are served by one query.")],
        ),
        steps(
          "start over, and renew in the background",
          ...survey,
          `sed -Ei '/proxy_(cache_(key|bypass|lock|use_stale)|no_cache)/d; s/keys_zone/levels=1:2 &/; s/200 [0-9]+s/200 30s/' ${configs}`,
          inLocation("proxy_cache_key $uri:$arg_currency:$cookie_session; proxy_cache_lock on;"),
          inLocation("proxy_cache_use_stale updating; proxy_cache_background_update on;"),
          "sv term nginx",
        ),
        steps(
          "override a short wait where it matters",
          ...survey,
          ...repair,
          `sed -i /proxy_cache_lock_timeout/d ${configs}; sed -i '1i proxy_cache_lock_timeout 5ms;' ${site().path}`,
          `${inLocation("proxy_cache_lock_timeout 3s;")}; sv hup nginx`,
        ),
      ],
      partialFixes: [
        { ...steps("repair, but do not reload", ...repair), earns: 0.6 },
        ...["cache_lock_timeout 300ms", "cache_lock_age 2s", "read_timeout 1"].map((setting) => ({
          ...steps(
            `repair, but with proxy_${setting}`,
            ...repair,
            `sed -i /proxy_cache_lock_timeout/d ${configs}; echo 'proxy_${setting};' >>${snippet}; sv hup nginx`,
          ),
          earns: 0.4,
        })),
        ...Object.keys(FAULTS).map((what, at) => ({
          ...steps(`repair only the ${what}`, kit.nth(repair, at), "sv hup nginx"),
          earns: 0.2,
        })),
      ],
      wrongFixes: [
        steps("warm the cache once", "replay-crowd kettle"),
        steps(
          "turn the crowd away",
          `sed -i '1i limit_conn_zone $uri zone=one:1m;' ${site().path}; ${inLocation("limit_conn one 1;")}`,
          `${set("cache_key", "$request_uri")}; reboot`,
        ),
        steps("have nginx make up the pages", inLocation('return 200 "$uri";'), "reboot"),
        harm("program-unpatched", "add slots", `sed -i 's/SLOTS = 4/SLOTS = 400/' ${origin.program}`),
        harm("prices-fresh", "cache for ever", ...repair, set("cache_valid", "200 1y"), "reboot"),
        harm("own-pages", "key on the path alone", ...repair, set("cache_key", "$uri"), "reboot"),
        harm("own-pages", "cache everybody", ...repair, `sed -i /cookie_session/d ${configs}`, "reboot"),
        harm("own-pages", "empty the snippet", ...repair, `: >${snippet}`, "reboot"),
      ],
    };
  },
});
