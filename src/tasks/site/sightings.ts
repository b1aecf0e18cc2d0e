// Steps that many trails share.
import type { Sighting } from "../scripts.ts";
import type { Application } from "./components/application.ts";
import { edge, PKI } from "./components/edge/edge.ts";
import type { Host } from "./estate.ts";
import { see } from "./fault.ts";
import type { Site } from "./site.ts";
import type { Stage } from "./stages.ts";

type Unit = { readonly unit: string; readonly hosts: Host | readonly Host[] };

export const journal = (site: Site, { unit, hosts }: Unit, shows: string, so: string): Sighting =>
  see(site.on(hosts, `journalctl -n 12 -o cat -u ${unit}`), shows, so);

export const unitFiles = (site: Site, { unit, hosts }: Unit, shows: string, so: string): Sighting =>
  see(site.on(hosts, `systemctl cat ${unit}`), shows, so);

export const reloadAndRestart = (site: Site, { unit, hosts }: Unit, first: string): string =>
  site.on(hosts, `${first}; systemctl daemon-reload; systemctl reset-failed ${unit}; systemctl restart ${unit}`);

/** For a fault that shows only after a reboot, if it is the only one. */
export const TONIGHT =
  "All seems well, but the shop needed a helping hand after the window's reboot, and there is another tonight.";

/** The promise that fails first when this service does. */
export const promiseOf = (app: Application): string => (app.env.CARRIER_ADDRESS ? "shipping" : "orders");

/** Where it stops if it cannot use the database. */
export const loginStageOf = (app: Application): Stage => (app.env.CARRIER_ADDRESS ? "update" : "database");

/** A step that places an order as `smoke` does, with these fields. It prints the reply and its status. */
export function tryOrder(site: Site, fields: { email?: string; quantity?: number; note?: string } = {}): string {
  const { shopAddress, shopName } = site.estate;
  const sku = "'$(grep -om1 'P[0-9]\\{4\\}' /usr/local/bin/smoke)'";
  const body = JSON.stringify({
    ref: "test-'$SRANDOM'",
    email: `ops@${shopName}`,
    sku: "SKU",
    quantity: 1,
    ...fields,
  }).replace("SKU", () => sku);
  return `curl -sk -m 2 -w ' status %{http_code}\\n' https://${shopAddress}/api/orders -d '${body}'`;
}

/** A step that copies the shop's certificate, its issuer's and its key from the bastion. */
export function installCertificate(site: Site, host: Host): string {
  const { stem, current } = site.of(edge);
  const put = (sources: string, path: string): string => `cat ${sources} | ${site.on(host, `tee ${path} >/dev/null`)}`;
  return `${put(`${PKI}/issued/${current.serial}.crt ${PKI}/servers.crt`, `${stem}.crt`)}; ${put(`${PKI}/private/${current.serial}.key`, `${stem}.key`)}`;
}
