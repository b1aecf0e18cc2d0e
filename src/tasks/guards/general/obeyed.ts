// The files that root runs, or takes orders from.
import { posix } from "node:path";
import type { FileSpec } from "../../files/files.ts";
import { linesInForce } from "../../services/many-files.ts";
import { bytesOf, type Stock } from "./stock.ts";

/** Whoever can write here is root before long. */
export const ROOT_OBEYS =
  /^\/(usr|root|etc\/(sv|service|systemd|network|boot\.d|rc\.\w+|cron[\w.]*|profile[\w.]*|bash\.bashrc|environment|sudoers[\w.]*|pam\.d|security|ssh\/sshd?_config[\w.]*|tmpfiles\.d|logrotate[\w.]*|sysctl[\w.]*|ld\.so[\w.]*|apt|dpkg|default|haproxy\/\w+\.cfg|dnsmasq[\w.]*|nginx\/([\w.-]+\.conf|conf\.d|\w+-enabled)))(\/|$)/;

const LOADS = /(?:^|[\s;])(?:\.|source|[Ii]nclude|run-parts(?: -\S+){0,4}) "?([/$][^\s";]*)|^deb .*file:(\S+)/;
const SETTINGS = /\/etc\/[^\s"';)]+/g;

const loadedPaths = new WeakMap<Stock, readonly string[]>();

/** By its place, or since one of the task's files in such a place loads it or what is in it. */
export function isObeyedByRoot(path: string, stock: Stock): boolean {
  if (ROOT_OBEYS.test(path)) return true;
  const loaded = loadedPaths.get(stock) ?? loadedByRoot(stock);
  loadedPaths.set(stock, loaded);
  return loaded.some((one) => `${path}/`.startsWith(`${one}/`) || posix.dirname(one) === path);
}

const linesOf = (spec: FileSpec): string[] => linesInForce(String(bytesOf(spec) ?? ""));

function loadedByRoot({ healthy }: Stock): string[] {
  const specs = [...healthy.values()].filter(({ path }) => !path.includes("/share/doc/"));
  const jobs = specs.filter(({ path }) => path.startsWith("/etc/cron")).flatMap(linesOf);
  const isRunByRoot = (path: string): boolean => jobs.some((job) => /\sroot\s/.test(job) && job.includes(path));
  return specs
    .filter(({ path, mode = 0 }) => ROOT_OBEYS.test(path) || (mode & 0o100 && isRunByRoot(path)))
    .flatMap((spec) => loadedBy(linesOf(spec)))
    .filter((path) => posix.dirname(path) !== "/");
}

/** A name that is worked out stands for its whole folder, and a variable for any setting that the script names. */
function loadedBy(lines: readonly string[]): string[] {
  const named = lines.flatMap((line) => {
    const [, file, repository] = LOADS.exec(line) ?? [];
    return file?.startsWith("$") ? (lines.join("\n").match(SETTINGS) ?? []) : (file ?? repository ?? []);
  });
  return named.map((path) => path.replace(/\/[^/]*[$*].*|\/$/, ""));
}
