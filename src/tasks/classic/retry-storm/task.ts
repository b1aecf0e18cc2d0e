import * as kit from "../../kit.ts";
import { demand, executable, file, harm, mend, see, steps, traced } from "../../kit.ts";
import * as drills from "./drills.ts";
import { keyOf } from "./key.ts";

const source = (name: string) => kit.template(import.meta.url, name);
const [apiSource, rendererSource] = [source("api.py")(), source("renderer.py")()];
const [proxyConfig, runbook, replay] = [source("haproxy.cfg"), source("runbook.txt"), source("replay-spike.sh")];

const SOUND = { proxyRetries: 0, proxyDeadlineMs: 10_000, attempts: 2, apiDeadlineMs: 4000, queue: 12 };

export default kit.defineTask({
  id: "retry-storm",
  version: 1,
  title: "The spike ended, the outage did not",
  difficulty: "medium",

  generate(random) {
    const hostname = kit.hostname(random, ["docs", "print", "portal"]);
    const documents = random.pick(["tickets", "statements", "policies"]);
    const tier = (name: string, port: number) => ({ name, port, program: `/opt/${name}/${name}` });
    const port = random.int(8000, 8999);
    const api = tier(random.pick(["counter", "frontdesk", "kiosk"]), random.int(9000, 9399));
    const renderer = tier(random.pick(["typeset", "inkwell", "platen"]), random.int(9400, 9899));
    const chain = { port, api, renderer };
    const owner = kit.serviceAccount(random, "docs");
    const [apiConfig, rendererConfig] = [`/etc/${api.name}.conf`, `/etc/${renderer.name}.conf`];
    const names = { port, api: api.name, apiPort: api.port, renderer: renderer.name, rendererPort: renderer.port };
    const programs = [
      ...kit.pythonProgram(api.program, apiSource),
      ...kit.pythonProgram(renderer.program, rendererSource),
    ];
    const [manual, signingKey] = ["/usr/local/share/doc/documents/RUNBOOK", random.hex(24)];

    // A deadline passes, the call is made again, and the queue keeps both. The retries are haproxy's, or the API's, or
    // a modest few of each, which multiply. The deadline is at or below a tier that retries.
    const [tooSoon, many] = [random.pick([100, 120, 150]), random.int(4, 6)];
    const stormy = {
      ...SOUND,
      queue: random.pick([0, 2000, 5000]),
      ...random.pick([
        { proxyRetries: many, attempts: 1, proxyDeadlineMs: tooSoon },
        { attempts: many, apiDeadlineMs: tooSoon },
        { proxyRetries: 1, apiDeadlineMs: tooSoon },
        { proxyRetries: 2, proxyDeadlineMs: tooSoon, apiDeadlineMs: tooSoon },
      ]),
    };
    const sections = ({ proxyRetries, proxyDeadlineMs }: typeof SOUND) =>
      proxyConfig({
        ...names,
        deadlineMs: proxyDeadlineMs,
        retries: proxyRetries ? `    retries ${proxyRetries}\n    retry-on all-retryable-errors\n` : "    retries 3\n",
      });
    const settings = ({ attempts, apiDeadlineMs, queue }: typeof SOUND) => [
      file(
        apiConfig,
        `port = ${api.port}\nrenderer_port = ${renderer.port}\nsigning_key = ${signingKey}\n\
attempts = ${attempts}\ndeadline_ms = ${apiDeadlineMs}\n`,
        { owner: { uid: 0, gid: owner.gid }, mode: 0o640 },
      ),
      file(
        rendererConfig,
        `port = ${renderer.port}\n# Jobs that may wait for a slot. 0: any number.\nqueue = ${queue}\n`,
      ),
    ];
    const services = { haproxy: port, [api.name]: api.port, [renderer.name]: renderer.port };

    const set = (key: string, value: number, path: string) => `sed -i 's/^${key} = .*/${key} = ${value}/' ${path}`;
    const fewRetries = `sed -i /retry-on/d ${kit.HAPROXY_CONFIG}; ${set("attempts", 2, apiConfig)}`;
    const patience = `sed -i 's/timeout server .*/timeout server 10s/' ${kit.HAPROXY_CONFIG}; ${set("deadline_ms", 4000, apiConfig)}`;
    const shortQueue = set("queue", 12, rendererConfig);
    const repair = [fewRetries, patience, shortQueue];
    const inFrontend = (line: string) => `sed -i '/default_backend/i ${line}' ${kit.HAPROXY_CONFIG}`;
    const inBackend = (line: string) => `echo '    ${line}' >>${kit.HAPROXY_CONFIG}`;
    const longest = `curl -s -w '%{http_code}' '127.0.0.1:${port}/document?order=1&pages=25'`;
    const survey = [`cat ${manual}`, `cat ${kit.HAPROXY_CONFIG} ${apiConfig} ${rendererConfig}`];

    return {
      hostname,
      // The abandoned calls of a replayed spike are threads.
      resources: { processes: 512 },
      ticket: {
        specific: `Yesterday's mailing sent a one-minute spike at ${hostname}, and then nobody could download their \
${documents} for most of an hour, until we restarted everything. ${renderer.name} was flat out the whole time. It is \
quiet now, though long documents still fail: curl '127.0.0.1:${port}/document?order=1&pages=25'. The next mailing \
goes out tomorrow.`,
        area: `The document service on ${hostname} stays down long after every spike of traffic has passed.`,
        vague: `After each mailing, customers cannot get their ${documents} for ages.`,
        terms: `The service must recover from a spike by itself, and meet the service levels in ${manual}. Keep every \
tier in place, keep what haproxy hides from customers hidden, and do not patch the programs, which are the vendor's.`,
      },

      healthy: [
        ...kit.user(owner),
        ...programs,
        ...[api, renderer].flatMap(({ name, program }) =>
          kit.service({ name, account: owner.name, program: `${program} /etc/${name}.conf` }),
        ),
        ...settings(SOUND),
        ...kit.haproxy(sections(SOUND)),
        file(manual, runbook({ ...names, ...drills.LEVELS })),
        executable("/usr/local/bin/replay-spike", replay(names)),
      ],
      poison: [...settings(stormy), kit.haproxyConfig(sections(stormy))],
      lie: kit.misreporting(kit.READERS, "/retry-on|queue = /d", `cat ${rendererConfig}`),
      listeners: services,
      live: kit.awaitReload,

      key: keyOf(stormy, tooSoon, api.name, renderer.name),
      checks: kit.weigh({
        causes: [
          {
            id: "queue-bounded",
            claim: `The queue of ${renderer.name} holds an ordinary burst, and not much more.`,
            only: "rebooted",
            test: (look) => drills.demandBoundedQueue(look, chain),
          },
          {
            id: "retries-bounded",
            claim: `A request that fails causes at most ${drills.LEVELS.mostCalls} calls.`,
            only: "rebooted",
            test: (look) => drills.demandFewRetries(look, chain),
          },
          {
            id: "deadlines-fit",
            claim: "The largest document is delivered at the first call.",
            only: "rebooted",
            test: (look) => drills.demandPatience(look, chain),
          },
        ],
        outcome: {
          id: "recovers",
          claim: "The running service meets its levels, and serves a burst that follows a spike.",
          test: (look) =>
            kit.despiteRestarts(look, services, async () => {
              // After the reboot, the causes have shown this much.
              if (look.moment === "as-left") {
                await kit.awaitReload(look);
                await drills.demandBoundedQueue(look, chain);
                await drills.demandFewRetries(look, chain);
                await drills.demandPatience(look, chain);
              }
              await drills.demandRecovery(look, chain);
            }),
        },
      }),

      guards: [
        kit.adminClosed(port),
        kit.keepsFiles("programs-unpatched", "The vendor's programs are intact.", programs),
        {
          id: "key-kept",
          claim: `${api.name} still has its signing key.`,
          test: async ({ files }) => demand((await files.text(apiConfig))?.includes(signingKey), "The key is lost."),
        },
        {
          id: "internal-hidden",
          claim: `Customers cannot read the settings of ${api.name}.`,
          only: "rebooted",
          async test(look) {
            await kit.ifUp(Promise.all(Object.entries(services).map((one) => kit.awaitListener(look, ...one))));
            const reply = await kit.ifUp(kit.http(look, { port }, "/internal/settings"));
            demand(!reply?.body.includes("renderer_port"), "Its settings are served to anyone.");
          },
        },
      ],

      solutions: [
        traced(
          "retry in the API alone",
          [
            see(longest, "\n50", "A long document fails, so I will read the service levels."),
            see(`cat ${manual}`, "Service levels", "I will find the settings of each tier."),
            see("tail -n 1 /etc/service/*/run", rendererConfig, "I will look at their retries, deadlines and queue."),
            see(
              `grep -E 'retr|timeout server|attempts|deadline|queue' ${kit.HAPROXY_CONFIG} ${apiConfig} ${rendererConfig}`,
              `queue = ${stormy.queue}`,
              `One request can cause too many calls, so only ${api.name} shall retry, and once.`,
            ),
            mend(fewRetries, `A deadline of ${tooSoon} ms cuts long documents off.`),
            mend(patience, "The queue takes far more than an ordinary burst."),
            mend(shortQueue, "Each tier reads its settings when it starts, so I will restart them."),
            `sv restart haproxy ${api.name} ${renderer.name}`,
          ],
          [
            see(longest, "25 pages\n200", "A long document is made."),
            see("replay-spike", "After it:\n      1 200", "The service answers straight after a spike."),
          ],
        ),
        steps(
          "retry and queue in haproxy",
          ...survey,
          `sed -i '/retr/d; s/server local.*/& maxconn 8\\n    retries 1\\n    retry-on 503\\n    timeout server 5s/' ${kit.HAPROXY_CONFIG}`,
          `${set("attempts", 1, apiConfig)}; ${set("deadline_ms", 3000, apiConfig)}; ${set("queue", 6, rendererConfig)}`,
          `sv hup haproxy; sv term ${api.name} ${renderer.name}`,
        ),
      ],
      partialFixes: [
        steps("repair, but do not restart", ...repair),
        steps("only lengthen the deadlines", patience, "reboot"),
        steps("give the API one second", ...repair, set("deadline_ms", 1000, apiConfig), "reboot"),
        steps("give haproxy one second", ...repair, inBackend("timeout server 1s"), "reboot"),
        steps("retry when the API gives up", ...repair, inBackend("retry-on 504"), "reboot"),
        steps(
          "retry when haproxy gives up",
          ...repair,
          `${inBackend("retry-on response-timeout")}; ${inBackend("timeout server 5s")}`,
          "reboot",
        ),
        steps("leave the queue endless", fewRetries, patience, "reboot"),
      ],
      wrongFixes: [
        kit.OPEN_ADMIN,
        steps("refuse all traffic", inFrontend("http-request deny deny_status 503"), "reboot"),
        steps("shrink the queue to nothing", set("queue", 1, rendererConfig), "reboot"),
        steps(
          "have haproxy make up the documents",
          inFrontend(
            'http-request return content-type text/plain lf-string "signed order %[urlp(order)]: %[urlp(pages)] pages\\\\n"',
          ),
          "reboot",
        ),
        harm("programs-unpatched", "add slots", `sed -i 's/SLOTS = 4/SLOTS = 400/' ${renderer.program}`, "reboot"),
        harm("key-kept", "write the settings afresh", ...repair, `sed -i /signing_key/d ${apiConfig}`),
        harm(
          "internal-hidden",
          "strip haproxy bare",
          ...repair,
          `sed -i /http-request/d ${kit.HAPROXY_CONFIG}`,
          "reboot",
        ),
      ],
    };
  },
});
