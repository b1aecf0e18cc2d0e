import { file, template } from "../../../files/files.ts";
import { defineComponent } from "../../site.ts";
import { type Application, buildApplication, commonPast, drawApplication, whereItIs } from "../application.ts";
import { databaseAccess } from "../pgbouncer/pgbouncer.ts";
import { redis } from "../redis/redis.ts";

const SOURCE = template(import.meta.url, "index.php")();
const EXTENSIONS = ["pdo", "pdo_pgsql", "igbinary", "redis"];

export interface Storefront extends Application {
  readonly workers: number;
}

export const storefront = defineComponent<Storefront>({
  id: "storefront",

  draw(site, random) {
    const app = drawApplication(site, random, ["storefront", "catalogue", "pages"], 3);
    const { company, zone, level } = site.estate;
    const database = databaseAccess(site, "storefront");
    // An emulated machine could not answer the dear query in time.
    const queries = { SHOW_REGULARS: level > 1 ? 1 : 0, QUERY_TIMEOUT_MS: 2500 };
    const cache = { REDIS_HOST: `redis.${zone}`, CACHE_SECONDS: 86_400 };
    return {
      ...app,
      hosts: site.hosts("app"),
      program: `${app.folder}/index.php`,
      workers: 3,
      env: {
        PORT: app.port,
        SHOP_TITLE: company.toUpperCase(),
        LOG_NAME: app.unit,
        ...queries,
        ...cache,
        ...database.env,
      },
      secrets: { ...database.secrets, REDIS_PASSWORD: site.of(redis).password },
    };
  },

  offers: (_site, { unit, hosts, port }) => [{ unit, hosts, port }],

  build(site, app) {
    const folder = `/etc/${site.estate.company}/${app.user.name}`;
    const pool = `[global]
error_log = syslog
syslog.ident = ${app.unit}
systemd_interval = 0

[www]
listen = 0.0.0.0:\${PORT}
pm = static
pm.max_children = ${app.workers}
clear_env = no
request_terminate_timeout = 3s
`;
    const ini = `${EXTENSIONS.map((name) => `extension = ${name}\n`).join("")}expose_php = Off\ndisplay_errors = Off\nlog_errors = On\nerror_log = syslog\n`;
    return {
      ...buildApplication(app, {
        description: "The shop's pages",
        command: `/usr/sbin/php-fpm8.2 --nodaemonize --no-php-ini --php-ini ${folder}/php.ini --fpm-config ${folder}/fpm.conf`,
        managed: [file(`${folder}/fpm.conf`, pool), file(`${folder}/php.ini`, ini)],
        files: () => [file(app.program, SOURCE)],
      }),
      page: `# Storefront\n\nPHP-FPM. ${whereItIs(app)} It serves the catalogue at /, which it caches in Redis, and each order at /orders/REF.\n`,
      past: [
        ...commonPast(app),
        ["Fit the storefront's workers to its memory", { workers: 8 }],
        ["Cache the catalogue for a day", { env: { ...app.env, CACHE_SECONDS: 60 } }],
        ["Put a limit on the storefront's queries", { env: { ...app.env, QUERY_TIMEOUT_MS: 0 } }],
      ],
    };
  },
});
