// What the check of a cause can ask, without going through the whole shop.

import { isIPv4 } from "node:net";
import { linesOf } from "../../graders/bounded.ts";
import { allInOrder, demand, type Look } from "../../graders/criteria.ts";
import { accepts, http } from "../../graders/network.ts";
import { environmentOf } from "../../graders/processes.ts";
import { ifUp, serverOf } from "../../graders/services.ts";
import { nth } from "../random.ts";
import { BIN } from "../services/postgres.ts";
import type { Application } from "./components/application.ts";
import { pricing } from "./components/pricing/pricing.ts";
import { CUSTOMER, type Host } from "./estate.ts";
import type { Site } from "./site.ts";

const MOST_SETTING_CHARACTERS = 200;
const CONNECT_MS = 500;

export const pidOf = (look: Look, host: Host, { unit, port, program }: Application): Promise<number> =>
  serverOf(look.on(host.name), unit, port, program);

/** What the running service was started with. A setting that it lacks is empty. */
export async function settingsOf(look: Look, host: Host, app: Application): Promise<(name: string) => string> {
  const env = await environmentOf(look.on(host.name), await pidOf(look, host, app));
  return (name) => env.get(name)?.slice(0, MOST_SETTING_CHARACTERS) ?? "";
}

/** By that host's own resolver. A forged answer gains nothing, since it is then connected to. */
export async function resolve(look: Look, host: Host, name: string): Promise<string> {
  if (isIPv4(name)) return name;
  const { stdout } = await look.on(host.name).subject(["/usr/bin/getent", "ahostsv4", "--", name], { maxBytes: 4096 });
  const address = stdout.split(/\s/, 1)[0] ?? "";
  demand(isIPv4(address), `A name does not resolve on ${host.name}.`);
  return address;
}

export async function demandReaches(look: Look, host: Host, name: string, port: number): Promise<void> {
  const address = { host: await resolve(look, host, name), port };
  const isOpen = await look.clock.within(CONNECT_MS * look.slowness, ifUp(accepts(look.on(host.name), address)));
  demand(isOpen === true, `${host.name} cannot reach port ${port} of ${address.host}.`);
}

/** For a setting such as "carrier.example:8640". */
export async function demandReachesSetting(look: Look, host: Host, app: Application, setting: string): Promise<void> {
  const [name = "", port] = (await settingsOf(look, host, app))(setting).split(":");
  demand(Number.isInteger(Number(port)) && Number(port) > 0 && Number(port) < 65_536, `${setting} has no port.`);
  await demandReaches(look, host, name, Number(port));
}

const CAN_WRITE = "SELECT NOT pg_is_in_recovery() AND has_table_privilege('orders', 'INSERT, UPDATE')";

/** Logs in from each of the service's hosts as the service does, with a clean client. `sql` must give true. */
export async function demandLogin(look: Look, app: Application, sql = CAN_WRITE): Promise<void> {
  for (const host of app.hosts) {
    const setting = await settingsOf(look, host, app);
    const given = ["PGPORT", "PGDATABASE", "PGUSER", "PGPASSWORD", "PGOPTIONS"].map((name) => [name, setting(name)]);
    const env = {
      ...Object.fromEntries(given),
      PGHOST: await resolve(look, host, setting("PGHOST")),
      PGSSLMODE: "disable",
    };
    const argv = ["timeout", String(look.slowness), `${BIN}/psql`, "-XwAtc", sql];
    const { stdout } = await look.on(host.name).observe(argv, { env, maxBytes: 1024 });
    demand(stdout.startsWith("t"), `${app.unit} on ${host.name} cannot use the database with its settings.`);
  }
}

/** Of products that are drawn afresh, on every host that quotes. */
export async function demandRightQuotes(look: Look, site: Site, count = 3): Promise<void> {
  const [app, { products, vatPercent }] = [site.of(pricing), site.estate];
  for (const host of app.hosts) {
    await pidOf(look, host, app);
    for (let at = 0; at < count; at++) {
      const { sku, cents } = nth(products, Math.floor(Math.random() * products.length));
      const { body } = await http(look.on(host.name), { port: app.port }, `/quote?sku=${sku}&quantity=1`);
      demand(
        body.includes(`"net_cents": ${cents}, "vat_percent": ${vatPercent}}`),
        `${app.unit} on ${host.name} gives no right quote.`,
      );
    }
  }
}

/** The running service has these settings from its managed file, and not from something laid over it. */
export async function demandNotOverridden(look: Look, app: Application, ...names: string[]): Promise<void> {
  for (const host of app.hosts) {
    const setting = await settingsOf(look, host, app);
    const lines = linesOf((await look.on(host.name).files.text(app.envFile)) ?? "", app.envFile);
    for (const name of names) {
      const value = lines
        .findLast((line) => line.startsWith(`${name}=`))
        ?.slice(name.length + 1)
        .replace(/["']/g, "")
        .trim();
      demand(
        value === undefined || value === setting(name),
        `${app.envFile} on ${host.name} has another ${name} than ${app.unit} runs with.`,
      );
    }
  }
}

/** From where customers are. */
export function demandEdgesReached(look: Look, site: Site): Promise<void> {
  const reach = async ({ name, publicAddress: host }: Host): Promise<void> => {
    const isOpen = await look.clock.within(
      CONNECT_MS * look.slowness,
      ifUp(accepts(look.on(CUSTOMER.name), { host, port: 443 })),
    );
    demand(isOpen === true, `Customers cannot reach ${name}.`);
  };
  return allInOrder(site.hosts("edge").map(reach));
}
