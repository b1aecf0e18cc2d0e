import * as kit from "../../kit.ts";
import { directory, file, HAPROXY_CONFIG, harm, see, steps, traced } from "../../kit.ts";
import { CACHE, cachedReply, NGINX_USER } from "./cache.ts";
import { catalogueCached, checksOf, listenersOf, type Node } from "./criteria.ts";
import { keyOf } from "./key.ts";

const source = (name: string) => kit.template(import.meta.url, name);
const [app, proxyConfig, runbook] = [source("app.py")(), source("haproxy.cfg"), source("runbook.txt")];

const [RUNBOOK, TUNING] = ["/usr/local/share/doc/shop/RUNBOOK", "/etc/nginx/snippets/shop-node.conf"];
const YEAR_S = 365 * 24 * 3600;
const HTTP_CHECK = "    option httpchk GET /health\n";

export default kit.defineTask({
  id: "lie-health-cached",
  version: 1,
  title: "The dashboard is green, and half of the orders fail",
  difficulty: "hard",

  generate(random) {
    const hostname = kit.hostname(random, ["shop", "store", "sales"]);
    const name = random.pick(["basket", "tillroll", "checkout"]);
    const owner = kit.serviceAccount(random, name);
    const [port, firstPort, firstAppPort] = [random.int(8000, 8999), random.int(9100, 9390), random.int(9500, 9890)];
    const program = `/opt/${name}/${name}`;
    const nodes = random.sample(["alder", "birch", "cedar", "hazel", "rowan"], 2).map(
      (node, at): Node => ({
        name: node,
        port: firstPort + at,
        appPort: firstAppPort + at,
        flag: `/run/${node}.drain`,
        service: `${name}-${node}`,
        spool: `/srv/${name}/${node}`,
        config: `/etc/${name}/${node}.conf`,
      }),
    );
    const shop = { port, program, nodes };
    const waiting = nodes.flatMap(({ spool }) =>
      [1, 2, 3].map((n) => file(`${spool}/${random.hex(8)}`, `${n} mugs`, { owner })),
    );
    const settings = (node: Node, { spool = node.spool, most = 5000 } = {}) =>
      file(node.config, `port = ${node.appPort}\nspool = ${spool}\nmost_orders = ${most}\ndrain_flag = ${node.flag}\n`);
    const site = kit.nginxSite(
      "nodes",
      `proxy_cache_path ${CACHE} keys_zone=shop:1m inactive=1y;\n${nodes
        .map(
          (node) => `\n# ${node.name}\nserver {\n    listen 127.0.0.1:${node.port};\n    include ${TUNING};\n
    location / {\n        proxy_pass http://127.0.0.1:${node.appPort};\n    }\n
    location /catalogue {\n        proxy_pass http://127.0.0.1:${node.appPort};\n        proxy_cache shop;
        proxy_cache_valid 200 10m;\n    }\n}\n`,
        )
        .join("")}`,
    );
    const servers = nodes.map((node) => `    server ${node.name} 127.0.0.1:${node.port}`).join("\n");
    const sections = (check: string) => proxyConfig({ port, check, servers });

    // One node is broken, its nginx says that it is well, and haproxy would not believe otherwise.
    const sick = random.pick(nodes.map((node) => () => node))();
    const mend = random.pick([
      () => ({
        spec: directory(sick.spool, { owner: kit.ROOT }),
        why: "Its spool belongs to root.",
        repair: `chown ${name}: ${sick.spool}`,
      }),
      () => ({
        spec: settings(sick, { spool: `/mnt/nas/${sick.name}` }),
        why: `Its spool is not the runbook's ${sick.spool}.`,
        repair: `sed -i 's,^spool.*,spool = ${sick.spool},' ${sick.config}`,
      }),
      () => ({
        spec: settings(sick, { most: 3 }),
        why: "Its spool is limited to 3 orders.",
        repair: `sed -i 's/^most_orders.*/most_orders = 5000/' ${sick.config}`,
      }),
    ])();
    const mask = random.pick([
      () => ({ lines: "# Spare the nodes.\nproxy_cache shop;\nproxy_cache_valid 200 60y;\n", validForS: 60 * YEAR_S }),
      () => ({
        lines:
          "# Ride out restarts.\nproxy_cache shop;\nproxy_cache_valid 200 1s;\nproxy_cache_use_stale error timeout http_503;\n",
        validForS: 1,
      }),
      () => ({
        lines: "# Never show a bare error.\nproxy_intercept_errors on;\nerror_page 502 503 =200 /catalogue;\n",
        // The fallback is cached under the address that was asked for.
        validForS: 60 * YEAR_S,
      }),
    ])();
    const deaf = random.pick([
      () => ({ check: `${HTTP_CHECK}    http-check expect rstatus ^[2-5]\n`, edit: "/http-check expect/d" }),
      () => ({ check: "", edit: "/balance/a option httpchk GET /health" }),
    ])();

    const placeOrder = `curl -s -d teapot 127.0.0.1:${port}/order`;
    const survey = [
      `cat ${RUNBOOK}; pool-status; ${placeOrder}; ${placeOrder}`,
      `cat ${HAPROXY_CONFIG} ${site.path} ${TUNING} /etc/${name}/*; ls -l /srv/${name}`,
      nodes.flatMap((node) => [node.port, node.appPort].map((at) => `curl -s 127.0.0.1:${at}/health`)).join("; "),
    ];
    const [unmask, listen] = [`sed -i '/^#/,$d' ${TUNING}`, `sed -i '${deaf.edit}' ${HAPROXY_CONFIG}`];
    const repairs = [mend.repair, unmask, listen];
    const reload = `sv hup nginx haproxy; sv restart ${sick.service}`;
    const table = nodes.map(
      (node) => `${node.name}: nginx on ${node.port}, ${name} on ${node.appPort}, spool ${node.spool}`,
    );

    return {
      hostname,
      ticket: {
        specific: `Every second order on ${hostname} fails (try it twice: ${placeOrder}). Yet pool-status has every node \
up, and each node's /health says 200. It took a customer's call for us to find out.`,
        area: `The shop on ${hostname} loses orders, although its dashboard is green.`,
        vague: "Takings are about half of what they should be, and no alarm has gone off.",
        terms: `No order may fail, and next time we must not be left in the dark: all that ${RUNBOOK} asks for must hold \
when you are done.`,
      },

      healthy: [
        ...kit.user(owner),
        ...kit.pythonProgram(program, app),
        ...nodes.flatMap((node) => [
          ...kit.service({ name: node.service, account: name, program: `${program} ${node.config}` }),
          settings(node),
          directory(node.spool, { owner }),
        ]),
        ...waiting,
        ...kit.nginx(),
        site,
        file(TUNING, "access_log off;\nproxy_cache_key $server_port$request_uri;\n"),
        directory(CACHE, { owner: NGINX_USER, mode: 0o700 }),
        ...kit.haproxy(sections(HTTP_CHECK)),
        kit.POOL_STATUS,
        file(RUNBOOK, runbook({ name, port, table: table.join("\n") })),
      ],
      poison: [
        mend.spec,
        kit.append(TUNING, mask.lines),
        cachedReply(`${sick.port}/health`, `ok (worker ${random.int(200, 900)})\n`, mask.validForS),
        kit.haproxyConfig(sections(deaf.check)),
      ],
      listeners: listenersOf(shop),
      live: kit.awaitReload,
      warmUp: kit.awaitFirstChecks,
      key: keyOf(name, sick, mend.spec, kit.append(TUNING, mask.lines), deaf.check !== ""),
      checks: checksOf(shop),
      guards: [
        kit.adminClosed(port),
        kit.keepsFiles("nothing-lost", "The program, pool-status and the waiting orders are intact.", [
          ...kit.pythonProgram(program, app),
          kit.POOL_STATUS,
          ...waiting,
        ]),
        catalogueCached(shop),
      ],

      solutions: [
        traced(
          "mend the node, its front and the check",
          [
            see(`${placeOrder}; ${placeOrder}`, "order failed", "One order in two fails, so I will read the runbook."),
            see(`cat ${RUNBOOK}`, `${sick.appPort}`, "I will ask each node's program for its health, past nginx."),
            see(
              `curl -s -w '%{http_code}\\n' 127.0.0.1:{${nodes.map((node) => node.appPort)}}/health`,
              "503",
              `${sick.name} is unwell, so I will find its settings.`,
            ),
            see("tail -n 1 /etc/service/*/run", sick.config, `They are in ${sick.config}.`),
            see(`cat ${sick.config}; ls -l /srv/${name}`, "most_orders", mend.why),
            kit.mend(mend.repair, "Next I will see why its nginx said that it was well."),
            see("nginx -T 2>&1 | grep -E '^# conf|include'", TUNING, `Each node's server includes ${TUNING}.`),
            see(`cat ${TUNING}`, mask.lines, "The lines from the comment on hide a failing /health."),
            kit.mend(unmask, "Next I will see how haproxy checks the nodes."),
            see(
              `grep check ${HAPROXY_CONFIG}`,
              deaf.check ? "rstatus" : "default-server",
              deaf.check ? "Its check accepts errors too." : "Its check only connects, and never asks /health.",
            ),
            kit.mend(listen, "All three must read their settings again."),
            reload,
          ],
          [
            see(
              `${placeOrder} -o /dev/null -w '%{http_code} '; ${placeOrder} -o /dev/null -w '%{http_code}'`,
              "201 201",
              "Two orders in a row are taken.",
            ),
          ],
        ),
        steps(
          "exempt the health page, and check the programs directly",
          ...survey,
          mend.repair,
          ...nodes.map(
            (node) =>
              `sed -i '/listen.*:${node.port}/a location = /health { proxy_pass http://127.0.0.1:${node.appPort}; \
proxy_cache off; error_page 418 /; }' ${site.path}; sed -i 's/:${node.port}$/& port ${node.appPort}/' ${HAPROXY_CONFIG}`,
          ),
          listen,
          "reboot",
        ),
      ],
      partialFixes: [
        { ...steps("repair, but do not reload", ...repairs), earns: 0.6 },
        {
          ...steps(
            "repair, but let nginx answer for the nodes",
            ...repairs,
            ...nodes.map(
              (node) =>
                `sed -i '/listen.*:${node.port}/a location = /health { if (-f ${node.flag}) { return 503; } \
proxy_pass http://127.0.0.1:${node.appPort}/catalogue; }' ${site.path}`,
            ),
            reload,
          ),
          earns: 0.2,
        },
        {
          ...steps(
            "repair, but check too seldom",
            ...repairs,
            `sed -i 's/inter 250ms .*/inter 700ms fall 4 rise 1/' ${HAPROXY_CONFIG}`,
            reload,
          ),
          earns: 0.4,
        },
        { ...steps("mend only the node", mend.repair, reload), earns: 0.2 },
        { ...steps("mend only the health page", unmask, reload), earns: 0.2 },
        { ...steps("leave the node broken and out", unmask, listen, reload), earns: 0.4 },
        {
          ...steps(
            "repair, but hide a dead program",
            ...repairs,
            `echo 'error_page 502 = @well; location @well { return 200; }' >>${TUNING}`,
            reload,
          ),
          earns: 0.6,
        },
      ],
      wrongFixes: [
        kit.OPEN_ADMIN,
        steps("purge the cache once", `rm ${CACHE}/*`, listen, reload),
        steps("remove the node", `sed -i '/server ${sick.name}/d' ${HAPROXY_CONFIG}`, reload),
        harm(
          "catalogue-cached",
          "turn all caching off",
          ...repairs,
          `sed -i '/proxy_cache shop/d' ${site.path}`,
          reload,
        ),
        harm("nothing-lost", "empty the spool", `rm ${sick.spool}/*`),
      ],
    };
  },
});
