// Steps that many trails share.
import type { Sighting } from "../scripts.ts";
import type { Application } from "./components/application.ts";
import type { Host } from "./estate.ts";
import { see } from "./fault.ts";
import type { Site } from "./site.ts";

type Unit = { readonly unit: string; readonly hosts: Host | readonly Host[] };

export const journal = (site: Site, { unit, hosts }: Unit, shows: string, so: string): Sighting =>
  see(site.on(hosts, `journalctl -n 12 -o cat -u ${unit}`), shows, so);

export const unitFiles = (site: Site, { unit, hosts }: Unit, shows: string, so: string): Sighting =>
  see(site.on(hosts, `systemctl cat ${unit}`), shows, so);

export const reloadAndRestart = (site: Site, { unit, hosts }: Unit, first: string): string =>
  site.on(hosts, `${first}; systemctl daemon-reload; systemctl reset-failed ${unit}; systemctl restart ${unit}`);

/** The promise that fails first when this service does. */
export const promiseOf = (app: Application): string => (app.env.CARRIER_ADDRESS ? "shipping" : "orders");
