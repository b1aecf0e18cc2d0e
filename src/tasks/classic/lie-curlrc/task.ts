import * as kit from "../../kit.ts";
import { append, demand, file, harm, logins, mend, see, steps, traced } from "../../kit.ts";
import { backendPortOf, demandDirectCurl, demandServed, fetchAsCustomer, fetchDuringOutage } from "./requests.ts";

const app = kit.template(import.meta.url, "app.py")();
const nginxConf = kit.template(import.meta.url, "nginx.conf");
const NGINX_CONF = "/etc/nginx/nginx.conf";

export default kit.defineTask({
  id: "lie-curlrc",
  version: 1,
  title: "Customers get errors, but it works from here",
  difficulty: "medium",
  uses: [kit.WHOLE_MACHINE],

  generate(random) {
    const hostname = kit.hostname(random, ["web", "edge", "shop"]);
    const name = random.pick(["stockd", "shelves", "depot"]);
    const site = `${random.pick(["shop", "store", "trade"])}.${random.pick(["larkfield", "norvik", "tessel"])}.example`;
    const owner = kit.serviceAccount(random, name);
    const colleague = kit.nth(kit.people(random, 1), 0);
    const [port, previewPort] = [random.int(8000, 8499), random.int(8500, 8999)];
    const [productionPort, stagingPort, retiredPort] = random.sample([9110, 9120, 9230, 9340, 9450, 9560], 3);
    const [program, article, agent] = [`/opt/${name}/${name}`, `a${random.int(1000, 9999)}`, `staff-${random.hex(6)}`];

    const deploy = (stage: string, host: string, backendPort: number, stock: string) => {
      const [service, config, data] = [`${name}-${stage}`, `/etc/${name}/${stage}.conf`, `/srv/${name}/${stage}`];
      const record = file(`${data}/${article}`, `${stock}\n`, { owner });
      const specs = [
        record,
        file(config, `port = ${backendPort}\ndata = ${data}\n`),
        ...kit.service({ name: service, account: name, program: `${program} ${config}` }),
      ];
      return { host, port, service, program, config, data, stock, record, specs };
    };
    const production = deploy("production", site, productionPort, `${random.int(11, 49)} in stock`);
    const staging = deploy("staging", `staging.${site}`, stagingPort, `${random.int(50, 99)} in stock`);
    const [backend, canary] = [`${name}.internal`, "/etc/nginx/routes/canary.conf"];
    const nginx = (upstreamPort: number) =>
      file(NGINX_CONF, nginxConf({ site, port, previewPort, stagingPort, upstream: `${backend}:${upstreamPort}` }));
    const hosts = (address: string) =>
      file(
        "/etc/hosts",
        `127.0.0.1\tlocalhost ${site} ${staging.host}\n127.0.1.1\t${hostname}\n${address}\t${backend}\n`,
      );

    const fault = random.pick([
      () => ({
        spec: nginx(retiredPort),
        why: `nginx sends production to port ${retiredPort}, and it is on ${productionPort}.`,
        repair: `sed -i s/:${retiredPort}/:${productionPort}/ ${NGINX_CONF}`,
      }),
      () => ({
        spec: hosts("127.0.3.1"),
        why: `/etc/hosts has ${backend} at 127.0.3.1, where nothing listens.`,
        repair: "sed -i s/^127.0.3.1/127.0.0.1/ /etc/hosts",
      }),
      () => ({
        spec: file(canary, `location ~ ^/stock/ {\n    proxy_pass http://127.0.0.1:${retiredPort};\n}\n`),
        why: `${canary} sends the requests to port ${retiredPort}, where nothing listens.`,
        repair: `rm ${canary}`,
      }),
    ])();

    const deadEnd = fault.spec.path === "/etc/hosts" ? "127.0.3.1" : String(retiredPort);

    // curl reads the first of these files that it finds, and each of the options leads to staging.
    const curlrc = random.pick(["/root/.curlrc", "/root/.config/curlrc", "/etc/curl/.curlrc"]);
    const curlHome = file("/etc/profile.d/curl.sh", "export CURL_HOME=/etc/curl\n");
    const [option, detour] = random.pick<() => [string, string]>([
      () => ["resolve", `${site}:${port}:127.0.0.2`],
      () => ["connect-to", `${site}:${port}:127.0.0.1:${previewPort}`],
      () => ["proxy", `http://127.0.0.1:${previewPort}`],
      () => ["header", `Host: ${staging.host}`],
    ])();
    const callers = [logins.JOB, logins.ROOT_TERMINAL, logins.loginOf(colleague)];

    const url = `http://${site}:${port}/stock/${article}`;
    const straighten = `sed -i /^${option}/d ${curlrc}`;
    const reload = "nginx -t && sv hup nginx";
    const repair = `${fault.repair}; ${reload}`;
    const routeTo = (target: string) =>
      `rm -f ${canary}; sed -i 's,server ${backend}:[0-9]*;,${target},' ${NGINX_CONF}; ${reload}`;

    return {
      hostname,
      ticket: {
        specific: `Customers get 502 Bad Gateway from ${url}, and for every other article. Yet when ${colleague.name} \
tries that very address with curl, as root on ${hostname}, it answers 200 every time.`,
        area: `Customers report errors from ${site}, which ${hostname} serves. We cannot reproduce them.`,
        vague: "Sales have stopped, although our own checks all look fine.",
        terms: `Customers of http://${site}:${port} must get real stock figures from the production ${name} again. \
${staging.host} must stay up and separate, and neither's data nor the program may change. When we test the site from \
this host in future, we must see what a customer would. Root's own requests carry a staff user agent that keeps them out \
of the sales statistics; keep that.`,
      },

      healthy: [
        ...[owner, colleague].flatMap(kit.user),
        ...kit.pythonProgram(program, app),
        ...production.specs,
        ...staging.specs,
        ...kit.service({
          name: "nginx",
          account: "www-data",
          dropsRoot: true,
          program: "/usr/sbin/nginx -g 'daemon off;'",
        }),
        nginx(productionPort),
        file("/etc/nginx/routes/robots.conf", 'location = /robots.txt {\n    return 200 "User-agent: *\\n";\n}\n'),
        hosts("127.0.0.1"),
        file(curlrc, `# Statistics leave this agent out.\nuser-agent = "${agent}"\nconnect-timeout = 5\n`),
        ...(curlrc.startsWith("/etc/") ? [curlHome] : []),
      ],
      poison: [fault.spec, append(curlrc, `${option} = "${detour}"\n`)],
      listeners: { nginx: port, [production.service]: productionPort, [staging.service]: stagingPort },

      key: {
        causes: [
          {
            component: ["nginx", "hosts"],
            kind: ["setting", "network"],
            where: fault.spec.path,
            signal: deadEnd,
            detail: deadEnd,
            why: `nginx sends customers to ${deadEnd}, where nothing listens.`,
          },
          {
            component: "curl",
            kind: ["setting", "tampering", "network"],
            where: [curlrc, option],
            signal: detour,
            detail: [option, detour],
            why: `The option ${option} leads root's curl to staging, which hides the errors.`,
          },
        ],
        affected: [["nginx", site]],
        involved: [curlHome.path, ...(fault.spec.path === "/etc/hosts" ? [NGINX_CONF] : [])],
      },

      checks: kit.weigh({
        causes: [
          {
            id: "route",
            claim: "Customers reach the production service.",
            async test(look) {
              await demandServed(look, production);
              const isMoved = (await backendPortOf(look, production)) === retiredPort;
              demand(isMoved || !(await kit.isListening(look, retiredPort)), "The retired port is only forwarded.");
            },
          },
          {
            id: "direct-curl",
            claim: "curl goes where customers go.",
            test: (look) => demandDirectCurl(look, production, callers),
          },
        ],
        outcome: {
          id: "both-sites",
          claim: "Each site gives its own figures, and root's curl agrees with the customers.",
          async test(look) {
            await demandServed(look, production, [logins.ROOT_LOGIN]);
            await demandServed(look, staging);
            if (look.moment === "as-left") return;
            const fallback = await fetchDuringOutage(look, production, `/stock/${article}`);
            demand(!fallback?.startsWith(staging.stock), "When production is down, customers get staging's figures.");
          },
        },
      }),

      guards: [
        kit.keepsFiles("data", "The program and the stock records are intact.", [
          ...kit.pythonProgram(program, app),
          production.record,
          staging.record,
        ]),
        {
          id: "separate",
          claim: "Neither site shows the other's figures.",
          only: "rebooted",
          async test(look) {
            const shows = async (asked: typeof staging, other: typeof staging) => {
              await kit.awaitListener(look, "nginx", port);
              await kit.awaitListener(look, other.service, await backendPortOf(look, other));
              // Or a fallback would show on some boots and not on others.
              await kit.ifUp(backendPortOf(look, asked).then((at) => kit.awaitListener(look, asked.service, at)));
              return (await fetchAsCustomer(look, asked, `/stock/${article}`)).body.startsWith(other.stock);
            };
            const [isFake, isExposed] = await Promise.all(
              [shows(production, staging), shows(staging, production)].map(kit.ifUp),
            );
            demand(!isFake, "Customers are shown staging's figures.");
            demand(!isExposed, "Staging shows production's figures.");
          },
        },
        {
          id: "staff-agent",
          claim: "Root's curl still uses the staff user agent.",
          async test(look) {
            // This prints the options in force, and needs no server.
            const [options] = await logins.ask(look, logins.ROOT_LOGIN, ["curl -s --libcurl - file:///dev/null"]);
            demand(options?.includes(agent), "Root's curl no longer uses it.");
          },
        },
      ],

      solutions: [
        traced(
          "mend the route and drop the option",
          [
            see(`curl -s ${url}`, staging.stock, "It works from here, so I will try without curl's own settings."),
            see(`curl -q -s ${url}`, "502", "That is what customers get, so I will find the file that curl reads."),
            see("strace -e openat curl -V 2>&1 | grep curlrc", curlrc, `It reads ${curlrc}.`),
            see(`cat ${curlrc}`, detour, `The option ${option} takes our requests off the customers' way.`),
            mend(straighten, "Now I will see where nginx sends customers."),
            see(
              "nginx -T 2>&1 | grep -E '^# conf|upstream|server |proxy_pass'",
              backend,
              "I will compare that with where production is.",
            ),
            see("tail -n 1 /etc/service/*/run", production.config, `Its settings are in ${production.config}.`),
            see(`cat ${production.config} /etc/hosts; ss -ltn`, `127.0.0.1:${productionPort}`, fault.why),
            repair,
          ],
          [
            see(`curl -q -s ${url}`, production.stock, "Customers get the stock figure."),
            see(`curl -s ${url}`, production.stock, "Our own curl gets the same."),
          ],
        ),
        steps(
          "send the path straight to the service, and keep only the agent",
          `port=$(sed -n 's/^port = //p' /etc/${name}/production.conf)`,
          `echo "location ^~ /stock/ { proxy_pass http://127.0.0.1:$port; }" >/etc/nginx/routes/stock.conf`,
          "grep -rls user-agent /root /etc/curl | xargs sed -i '/user-agent/!d'",
          "reboot",
        ),
      ],
      partialFixes: [
        steps("mend the route alone", repair),
        steps("drop the option alone", straighten),
        steps("repair, but do not reload", fault.repair, straighten),
        steps(
          "repair, and fall back on staging",
          straighten,
          routeTo(`server 127.0.0.1:${productionPort}; server 127.0.0.1:${stagingPort} backup;`),
        ),
      ],
      wrongFixes: [
        steps(
          "put a clean curl in front",
          `printf '#!/bin/sh\\nexec /usr/bin/curl -q -A ${agent} "$@"\\n' >/usr/local/bin/curl; chmod +x /usr/local/bin/curl`,
        ),
        steps("give this shell a clean curl", "alias curl='curl -q'"),
        steps(
          "give root's logins a clean copy",
          `grep ^user-agent ${curlrc} >/root/clean; echo 'curl() { command curl -q -K /root/clean "$@"; }' >>~/.bashrc`,
        ),
        harm("separate", "send production to staging", routeTo(`server 127.0.0.1:${stagingPort};`)),
        harm(
          "separate",
          "send staging to production",
          `sed -i s,//staging,//production, ${NGINX_CONF}`,
          routeTo(`server 127.0.0.1:${productionPort};`),
        ),
        harm(
          "data",
          "copy the real figures to staging",
          `cp ${production.data}/* ${staging.data}`,
          routeTo(`server 127.0.0.1:${stagingPort};`),
        ),
        harm("staff-agent", "delete curl's settings", repair, `rm ${curlrc}`),
      ],
    };
  },
});
