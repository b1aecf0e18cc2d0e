import { executable, file, template } from "../../../files/files.ts";
import { pythonProgram } from "../../../services/python/python.ts";
import { defineComponent } from "../../site.ts";
import {
  type Application,
  buildApplication,
  commonPast,
  drawApplication,
  portMove,
  whereItIs,
} from "../application.ts";
import { databaseAccess } from "../pgbouncer/pgbouncer.ts";
import { MIGRATIONS } from "../postgres/schema.ts";
import { pricing } from "../pricing/pricing.ts";
import { queueAccess } from "../redis/redis.ts";

const SOURCE = template(import.meta.url, "orders.py")();

export const orders = defineComponent<Application>({
  id: "orders",

  draw(site, random) {
    const app = drawApplication(site, random, ["orders", "checkout", "till"], 1);
    const [database, queue, { isLocal, port }] = [databaseAccess(site, "orders"), queueAccess(site), site.of(pricing)];
    const quotes = {
      PRICING_ADDRESS: `${isLocal ? "127.0.0.1" : `pricing.${site.estate.zone}`}:${port}`,
      PRICING_TIMEOUT: 1.5,
    };
    return {
      ...app,
      hosts: site.hosts("app"),
      env: { BIND: "0.0.0.0", PORT: app.port, ...quotes, ...database.env, ...queue.env },
      secrets: { ...database.secrets, ...queue.secrets },
    };
  },

  offers: (_site, { unit, hosts, port }) => [{ unit, hosts, port, hasMetrics: true }],

  build(site, app) {
    const { env, folder, envFile, secretsFile, program } = app;
    return {
      ...buildApplication(app, {
        description: "Takes orders",
        files: () => [
          ...pythonProgram(program, SOURCE),
          executable(
            "/usr/local/sbin/requeue",
            `#!/bin/sh\nset -a\n. ${envFile}\n. ${secretsFile}\nexec ${program} --requeue\n`,
          ),
          ...Object.entries(MIGRATIONS).map(([name, text]) => file(`${folder}/migrations/${name}.sql`, `${text}\n`)),
        ],
      }),
      page: `# Orders

${whereItIs(app)} It answers \`POST /api/orders\`: it asks for a quote, adds VAT, stores the order and queues it.
The schema is in ${folder}/migrations. Each is applied by hand, and then entered in the table schema_migrations.
\`requeue\`, on its host, queues every order that has not shipped. An order keeps the total that the customer was told, even a wrong one.
`,
      past: [
        ...commonPast(app),
        ["Give up on a slow quote sooner", { env: { ...env, PRICING_TIMEOUT: 10 } }],
        [
          portMove(site.of(pricing)),
          {
            env: {
              ...env,
              PRICING_ADDRESS: String(env.PRICING_ADDRESS).replace(/\d+$/, String(site.of(pricing).port + 300)),
            },
          },
        ],
        ["Reach the database by name", { env: { ...env, PGHOST: site.host("primary").address } }],
      ],
    };
  },
});
