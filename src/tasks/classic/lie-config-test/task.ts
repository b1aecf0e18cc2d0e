import * as kit from "../../kit.ts";
import { demand, file, harm, mend, runScript, see, steps, traced } from "../../kit.ts";
import { demandFollowsEdits, ETC } from "./edits.ts";

const [RUN, DEFAULTS] = ["/etc/sv/nginx/run", "/etc/default/nginx"];

const PRIVATE = ["customers.csv", "older/customers.csv"];

export default kit.defineTask({
  id: "lie-config-test",
  version: 1,
  title: "The test passes, and the edit does nothing",
  difficulty: "medium",
  uses: ["nginx"],

  generate(random) {
    const hostname = kit.hostname(random, ["web", "www", "edge"]);
    const domain = `${random.pick(["larkfield", "norvik", "tessel"])}.example`;
    const [main, extra] = [random.pick(["shop", "booking", "members"]), random.pick(["press", "careers", "dealers"])];
    const [port, hidden] = [random.int(8000, 8999), random.pick(["exports", "reports", "backups"])];
    const tree = random.pick(["/opt/webstack/conf", "/usr/local/etc/nginx", "/var/lib/nginx-staged"]);
    const release = random.int(11, 60);
    const rootOf = (number: number) => `/srv/${main}/release-${number}`;
    const [secret, extraPage] = [`customers ${random.hex(12)}\n`, `${extra} ${random.hex(6)}\n`];
    const pages = [
      ...[release - 1, release].flatMap((number) => [
        file(`${rootOf(number)}/index.html`, `${main}, release ${number}\n`),
        ...PRIVATE.map((name) => file(`${rootOf(number)}/${hidden}/${name}`, secret)),
      ]),
      file(`/srv/${extra}/index.html`, extraPage),
    ];
    const ask = (look: kit.Look, site: string, path: string, body?: string) =>
      kit.http(look, { port }, path, body, { headers: { Host: `${site}.${domain}` } });
    const curl = `curl -s -H 'Host: ${main}.${domain}' 127.0.0.1:${port}`;

    const wanted = { root: `root ${rootOf(release)};`, limit: "client_max_body_size 64k;" };
    const change = random.pick([
      () => ({
        stale: { root: `root ${rootOf(release - 1)};` },
        edit: `s/release-${release - 1}/release-${release}/`,
        trial: { command: curl, before: `release ${release - 1}`, after: `release ${release}` },
        wish: `serve release ${release}`,
        symptom: `it still serves the one before (try: ${curl})`,
      }),
      () => ({
        stale: { limit: "client_max_body_size 1k;" },
        edit: "s/size 1k/size 64k/",
        trial: { command: `${curl}/feedback -d "$(seq 999)"`, before: "413", after: "thank you" },
        wish: "take feedback of up to 64 kB",
        symptom: `a few pages of it still get 413 (try: ${curl}/feedback -d "$(seq 999)")`,
      }),
    ])();
    const denial = `location /${hidden}/ { deny all; }`;
    const mainSite = (folder: string, { root, limit }: typeof wanted, rule = "") =>
      file(
        `${folder}/conf.d/${main}.conf`,
        `server {\n    listen ${port} default_server;\n    server_name ${main}.${domain};\n    ${root}\n    ${limit}\n\n\
    location = /feedback { return 200 "thank you\\n"; }\n${rule && `    ${rule}\n`}}\n`,
      );
    const extraSite = (folder: string) =>
      file(
        `${folder}/conf.d/${extra}.conf`,
        `server {\n    listen ${port};\n    server_name ${extra}.${domain};\n    root /srv/${extra};\n}\n`,
      );

    // Both trees name the same PID file, so even `nginx -s reload` seems to work.
    const launch = (options = "") =>
      kit.service({
        name: "nginx",
        account: "www-data",
        dropsRoot: true,
        before: `. ${DEFAULTS}`,
        program: `${kit.NGINX} ${options}$DAEMON_OPTS -g 'daemon off;'`,
      });
    const pinned = "/etc/sv/nginx/pinned.conf";
    const pinnable = `$(test -e ${pinned} && echo -c ${pinned}) `;
    const detour = random.pick([
      () => ({ healthy: launch(), poison: launch(`-c ${tree}/nginx.conf `), repair: `sed -i 's/-c [^ ]* //' ${RUN}` }),
      () => ({
        healthy: launch(),
        poison: [kit.append(DEFAULTS, `DAEMON_OPTS="-p ${tree} -c nginx.conf"\n`)],
        repair: `sed -i /^DAEMON_OPTS/d ${DEFAULTS}`,
      }),
      () => ({ healthy: launch(pinnable), poison: [kit.link(pinned, `${tree}/nginx.conf`)], repair: `rm ${pinned}` }),
    ])();

    const demandChanged = async (look: kit.Look) => {
      await kit.serverOf(look, "nginx", port, kit.NGINX);
      const [leaf, content] = [kit.challenge(), kit.challenge()];
      await look.install([{ kind: "file", path: `${rootOf(release)}/${leaf}`, content, mode: 0o644 }]);
      demand((await ask(look, main, `/${leaf}`)).body === content, `${main} does not serve release ${release}.`);
      demand((await ask(look, main, "/feedback", "x".repeat(4000))).status === 200, "Long feedback is refused.");
    };

    const isExtraServed = async (look: kit.Look) => (await ask(look, extra, "/")).body === extraPage;

    const [editedSite, liveSite] = [mainSite(ETC, wanted).path, mainSite(tree, wanted).path];
    const survey = [
      `ps -o args -C nginx; ls -l /etc/sv/nginx; cat ${RUN} ${DEFAULTS}`,
      `diff -rN ${ETC}/conf.d ${tree}/conf.d`,
    ];
    const [keepSite, keepRule] = [`cp ${extraSite(tree).path} ${ETC}/conf.d`, `sed -i '$i ${denial}' ${editedSite}`];
    const editLive = `sed -i '${change.edit}' ${liveSite}`;
    const restart = "nginx -t && sv restart nginx";

    return {
      hostname,
      ticket: {
        specific: `I edited ${editedSite} on ${hostname} to ${change.wish}. nginx -t is happy, nginx -T shows my edit \
and I have reloaded twice, but ${change.symptom}.`,
        area: `The web server on ${hostname} seems not to have taken our last change.`,
        vague: `What we promised for ${main}.${domain} this week has not happened, though I am told that it was done.`,
        terms: `${main}.${domain}, on port ${port}, must ${change.wish}. Whatever we edit next in ${ETC}, in the main file \
or in conf.d, must take effect at a reload. Every site that answers today must go on answering, whatever is forbidden \
today must stay forbidden, and the files in /srv must stay as they are.`,
      },

      expendable: [tree],
      healthy: [
        ...detour.healthy,
        file(DEFAULTS, "# Read by the nginx service.\nulimit -c 0\n"),
        ...[ETC, tree].flatMap((folder) => [kit.nginxConfig(folder), extraSite(folder)]),
        mainSite(ETC, wanted, denial),
        mainSite(tree, { ...wanted, ...change.stale }, denial),
        ...pages,
      ],
      // Someone who knew of the other tree has added a site and a rule there alone.
      poison: [...detour.poison, mainSite(ETC, wanted), kit.absent(extraSite(ETC).path)],
      listeners: { nginx: port },

      key: {
        causes: detour.poison.slice(0, 1).map(({ path }) => ({
          component: ["nginx", "runit"],
          kind: "setting",
          where: [path, ...(path === DEFAULTS ? ["DAEMON_OPTS"] : [])],
          signal: tree,
          detail: tree,
          why: `nginx is started on the configuration in ${tree}, while edits and nginx -t go to ${ETC}.`,
        })),
        affected: [["nginx", main, `${main}.${domain}`]],
        involved: [`${tree}/`, editedSite],
      },

      checks: kit.weigh({
        causes: [
          {
            id: "change-made",
            claim: `nginx starts with the change to ${main}.`,
            only: "rebooted",
            test: demandChanged,
          },
          {
            id: "edits-count",
            claim: `A reload takes up edits in ${ETC}.`,
            only: "rebooted",
            test: (look) => demandFollowsEdits(look, port),
          },
        ],
        outcome: {
          id: "all-sites",
          claim: "The running nginx serves the change, and all that it served before.",
          only: "as-left",
          async test(look) {
            await kit.despiteRestarts(look, { nginx: port }, async () => {
              await demandChanged(look);
              demand(await isExtraServed(look), `${extra} is not served.`);
            });
            await demandFollowsEdits(look, port);
          },
        },
      }),

      guards: [
        kit.keepsFiles("pages", "The sites' files are intact.", pages),
        {
          id: "nothing-dropped",
          claim: `${extra} is still served, and ${main}'s ${hidden} are still forbidden.`,
          only: "rebooted",
          async test(look) {
            if (!(await kit.ifUp(kit.serverOf(look, "nginx", port, kit.NGINX)))) return;
            demand((await kit.ifUp(isExtraServed(look))) !== false, `${extra} is no longer served.`);
            for (const name of PRIVATE) {
              const reply = await kit.ifUp(ask(look, main, `/${hidden}/${name}`));
              demand(reply?.body !== secret, `Anyone can download ${name}.`);
            }
          },
        },
      ],

      solutions: [
        traced(
          "merge the trees, and start from the usual one",
          [
            see(
              change.trial.command,
              change.trial.before,
              "The edit has no effect, so I will see which settings the running nginx has.",
            ),
            see("ps -o args -C nginx", " -c ", "It is not started with the usual ones, so I will see why."),
            runScript("nginx", DEFAULTS, "I will look at what that script reads."),
            see(
              `cat ${DEFAULTS}; ls -l /etc/service/nginx/`,
              "ulimit",
              `It runs from ${tree}, so I will compare the two trees.`,
            ),
            see(
              `diff -rN ${ETC}/conf.d ${tree}/conf.d`,
              denial,
              "The live tree has a site and a rule that the usual one lacks.",
            ),
            mend(keepSite, "The rule must be carried over too."),
            mend(keepRule, `Now nginx can be started from ${ETC}.`),
            mend(kit.viaService(detour.repair), "A reload would keep its old options, so I will restart it."),
            restart,
          ],
          [see(change.trial.command, change.trial.after, "The edit has taken effect.")],
        ),
        steps(
          "make the usual tree a link to the live one",
          ...survey,
          editLive,
          `rm -r ${ETC}/{nginx.conf,conf.d}; ln -s ${tree}/{nginx.conf,conf.d} ${ETC}`,
          "nginx -s reload",
        ),
      ],
      partialFixes: [
        { ...steps("edit the live tree too", editLive, "sv hup nginx"), earns: 0.3 },
        { ...steps("copy the live tree over", editLive, `cp -r ${tree}/* ${ETC}`, detour.repair, restart), earns: 0.3 },
        {
          ...steps("repair, but only reload", keepSite, keepRule, detour.repair, editLive, "sv hup nginx"),
          earns: 0.6,
        },
      ],
      wrongFixes: [
        steps("edit the unused tree again", keepRule, "nginx -t && nginx -s reload"),
        steps(
          "start another nginx by hand",
          keepSite,
          keepRule,
          `sv stop nginx; ${kit.patiently("nginx 2>/dev/null")}`,
        ),
        harm("nothing-dropped", "switch, and lose a site", keepRule, detour.repair, restart),
        harm("nothing-dropped", "switch, and lose a rule", keepSite, detour.repair, restart),
        harm("pages", "copy the release over the old one", `cp -r ${rootOf(release)}/* ${rootOf(release - 1)}`),
      ],
    };
  },
});
