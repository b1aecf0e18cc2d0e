import type { IncidentDefinition } from "./incident.ts";

/** By the paths of a healthy machine's files. */
const SOFTWARE = {
  nginx: /nginx/,
  haproxy: /haproxy/,
  postgresql: /postgres/,
  redis: /redis/,
  sqlite: /sqlite/,
  ssh: /ssh/,
  dns: /dnsmasq|unbound/,
  cron: /cron/,
  nftables: /nftables/,
  sudo: /sudoers/,
  apt: /\/apt\//,
  logrotate: /logrotate/,
  tls: /\.(crt|pem)$/,
  systemd: /\/systemd\//,
};

/** What an incident's machines run, to search for. The poison has no say in it. */
export function softwareIn(incident: IncidentDefinition): string[] {
  const paths = [incident, ...(incident.otherMachines ?? [])].flatMap(({ healthy }) => healthy.map(({ path }) => path));
  return Object.entries(SOFTWARE).flatMap(([name, pattern]) => (paths.some((path) => pattern.test(path)) ? name : []));
}
