import { file } from "../../../files/files.ts";
import { dropIn, enablePackaged } from "../../../files/units.ts";
import { CARRIER } from "../../estate.ts";
import { defineComponent } from "../../site.ts";
import { shipper } from "../shipper/shipper.ts";

interface Dns {
  readonly software: "unbound" | "dnsmasq";
  /** By label. */
  readonly records: Readonly<Record<string, string>>;
  readonly ttl: number;
  /** Every name below it leads to the edge. */
  readonly wildcard?: string;
}

export const dns = defineComponent<Dns>({
  id: "dns",

  draw(site) {
    const named = site.offers.flatMap(({ name, hosts }) => (name ? [[name, hosts[0]?.address]] : []));
    const carrier = site.of(shipper).hasHostsEntry ? [] : [["carrier", CARRIER.address]];
    const hosts = site.estate.hosts.map(({ name, address }) => [name, address]);
    return {
      software: site.estate.isHeldOut ? "dnsmasq" : "unbound",
      records: Object.fromEntries([...hosts, ...named, ...carrier]),
      ttl: 60,
      wildcard: site.estate.level > 3 ? `preview.${site.estate.zone}` : undefined,
    };
  },

  offers: (site, { software }) => [{ unit: software, hosts: [site.bastion], port: 53 }],

  build(site, { software, records, ttl, wildcard }) {
    const { bastion, estate } = site;
    const { zone, prefix } = estate;
    const each = (line: (name: string, address: string) => string): string =>
      Object.entries(records)
        .map(([label, address]) => `${line(`${label}.${zone}`, address)}\n`)
        .join("");
    const previews = {
      unbound: `    local-zone: "${wildcard}." redirect\n    local-data: "${wildcard}. A ${site.host("edge").address}"\n`,
      dnsmasq: `address=/${wildcard}/${site.host("edge").address}\n`,
    };
    const more = wildcard ? previews[software] : "";
    const server =
      software === "unbound"
        ? file(
            "/etc/unbound/unbound.conf",
            `server:
    interface: ${bastion.address}
    ip-freebind: yes
    do-ip6: no
    outgoing-range: 64
    access-control: ${prefix}.0.0/16 allow
    module-config: "iterator"
    local-zone: "." static
    local-zone: "${zone}." static
${each((name, address) => `    local-data: "${name}. ${ttl} A ${address}"`)}${more}`,
          )
        : file(
            "/etc/dnsmasq.conf",
            `listen-address=${bastion.address}\nbind-interfaces\nno-resolv\nno-hosts\nlocal=/#/\nlocal-ttl=${ttl}\n\n${each((name, address) => `host-record=${name},${address}`)}${more}`,
          );
    // Debian's helpers fetch trust anchors and talk to resolvconf, and neither is of use on a closed network.
    const command =
      software === "unbound"
        ? ""
        : "Type=exec\nPIDFile=\nExecStart=\nExecStart=/usr/sbin/dnsmasq --keep-in-foreground --user=dnsmasq\nExecStop=\n";
    const plain = dropIn(software, "plain", `[Service]\nExecStartPre=\nExecStartPost=\nExecStopPost=\n${command}`);
    const { [bastion.name]: _own, ...others } = records;
    return {
      hosts: estate.hosts,
      managed: (host) => [
        file("/etc/resolv.conf", `search ${zone}\nnameserver ${bastion.address}\noptions timeout:1 attempts:1\n`),
        ...(host === bastion ? [server] : []),
      ],
      handlers: { [server.path]: `systemctl restart ${software}` },
      files: (host) =>
        host === bastion ? [plain, enablePackaged({ name: software, account: software, dropsRoot: true })] : [],
      page: `# DNS\n\n${software} on the bastion answers for ${zone}, from ${server.path}. Nothing outside is resolved.\n`,
      past: [
        ["Shorten the TTL", { ttl: 3600 }],
        ["Move the database to its new host", { records: { ...records, db: `${prefix}.0.15` } }, "needed"],
        ["Sync DNS with the inventory sheet", { records: { ...records, redis: `${prefix}.0.16` } }, "needed"],
        [`Add ${bastion.name} to DNS`, { records: others }],
      ],
    };
  },
});
