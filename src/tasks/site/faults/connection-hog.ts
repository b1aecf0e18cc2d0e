import { demand } from "../../../graders/criteria.ts";
import { environmentOf } from "../../../graders/processes.ts";
import { until } from "../../../graders/until.ts";
import { executable, file, template } from "../../files/files.ts";
import { service } from "../../files/units.ts";
import { steps } from "../../scripts.ts";
import { envText } from "../components/application.ts";
import { orders } from "../components/orders/orders.ts";
import { firstValue, sql } from "../components/postgres/client.ts";
import { defineFault, see } from "../fault.ts";
import { demandLogin } from "../probes.ts";

const EXPORT = template(import.meta.url, "export.py")();

/** An export holds every connection that the orders role may have. */
export default defineFault({
  id: "connection-hog",
  area: "load",

  inject(site, random) {
    const app = site.of(orders);
    const [host, primary, unit] = [
      random.pick(app.hosts),
      site.host("primary"),
      random.pick(["sales-export", "bi-feed", "order-mirror"]),
    ];
    const [program, envFile, count] = [`/usr/local/sbin/${unit}`, `/etc/default/${unit}`, random.pick([16, 20, 24])];
    const settings = `EnvironmentFile=${app.envFile}\nEnvironmentFile=${app.secretsFile}\nEnvironmentFile=${envFile}\n`;
    const inUse = "SELECT count(*) FROM pg_stat_activity WHERE usename = 'orders' AND application_name = ";
    const files = [
      executable(program, EXPORT),
      file(envFile, envText({ PGAPPNAME: unit, PGHOST: primary.address, PGPORT: 5432, READERS: count })),
      ...service(
        { name: unit, program, account: app.user.name },
        { description: "Feeds new orders to the analysts", settings },
      ),
    ];
    return {
      byHand: { hosts: host, files },
      live: (_machine, look) =>
        until(
          look,
          "the export's start",
          async () => Number(await firstValue(look, primary, `${inUse}'${unit}'`)) >= 12,
        ),
      breaks: ["orders"],
      at: "database",
      cause: {
        host: host.name,
        component: unit,
        kind: ["exhaustion", "overload", "setting", "limit"],
        where: [envFile, program, `/etc/systemd/system/${unit}.service`],
        signal: `READERS=${count}`,
        why: `${unit} logs in as orders, and takes all of that role's connections.`,
      },
      gone: {
        claim: `The export leaves ${app.unit} connections to work with.`,
        async test(look) {
          const there = look.on(host.name);
          const [running] = await there.supervisor.processesOf(there, unit, await there.processes());
          const env = running && (await environmentOf(there, running.pid));
          const wanted = env?.get("PGUSER") === "orders" ? Number(env.get("READERS")) : 0;
          const limit = Number(
            await firstValue(look, primary, "SELECT rolconnlimit FROM pg_roles WHERE rolname = 'orders'"),
          );
          demand(!running || env?.has("READERS"), `${unit} is still starting.`);
          demand(limit < 0 || wanted < limit, `${unit} wants every connection that the role may have.`);
          await demandLogin(look, app);
        },
      },
      trail: [
        see(
          sql(
            site,
            primary,
            "select usename, application_name, client_addr, count(*) from pg_stat_activity group by 1, 2, 3",
            "\\du orders",
          ),
          unit,
          "Another program has all the connections of the role.",
        ),
        see(
          site.on(host, `systemctl cat ${unit}; cat ${envFile}`),
          `READERS=${count}`,
          "It is set to open more than there are.",
        ),
      ],
      repairs: [
        steps(
          "give it two readers",
          site.on(host, `sed -i s/^READERS=.*/READERS=2/ ${envFile}; systemctl restart ${unit}`),
        ),
        steps("switch it off", site.on(host, `systemctl disable --now ${unit}`)),
      ],
      wrongFixes: [steps("stop it for now", site.on(host, `systemctl stop ${unit}`))],
    };
  },
});
