import { directory, type FileSpec, file } from "../../../files/files.ts";
import { enablePackaged } from "../../../files/units.ts";
import type { Random } from "../../../random.ts";
import { authority, type Certificate, certificate, keyPair } from "../../../services/certificates.ts";
import type { Estate } from "../../estate.ts";
import { DAY, HOUR } from "../../present.ts";
import { defineComponent } from "../../site.ts";
import { portMove } from "../application.ts";
import { orders } from "../orders/orders.ts";
import { storefront } from "../storefront/storefront.ts";
import { haproxyFiles, nginxFiles, type Routing } from "./configs.ts";

export const PKI = "/srv/pki";

export interface Edge extends Routing {
  readonly software: "nginx" | "haproxy";
  readonly root: Certificate;
  readonly issuer: Certificate;
  /** The shop's certificate, and the one before it, which ran out an hour ago. */
  readonly current: Certificate;
  readonly previous: Certificate;
  readonly oldLog: string;
}

function drawCertificates({ company, shopName: name, now }: Estate, random: Random) {
  const root = authority(random, `${company} root`);
  const issuer = authority(random, `${company} servers`, root);
  const from = (start: number) =>
    certificate(random, { name, role: "server", issuer, period: [start, start + 90 * DAY] });
  return { root, issuer, current: from(now - 9 * DAY), previous: from(now - HOUR - 90 * DAY) };
}

/** Of the hours before the window. */
function oldLog({ now }: Estate, random: Random): string {
  const times = Array.from({ length: 80 }, () => now - random.int(2 * HOUR, 20 * HOUR)).sort();
  const lines = times.map((at) => {
    const [, day, month, year, time] = new Date(at * 1000).toUTCString().split(" ");
    const [request, outcome] = random.pick([
      ["GET /", "200 3914"],
      ["GET /", "200 3914"],
      ["POST /api/orders", `201 ${random.int(49, 51)}`],
      [`GET /orders/${random.hex(16)}`, `200 ${random.int(80, 140)}`],
      [`GET /${random.pick(["favicon.ico", "robots.txt", ".env", "wp-login.php"])}`, "404 52"],
    ]);
    return `198.51.100.${random.int(2, 250)} [${day}/${month}/${year}:${time} +0000] "${request} HTTP/1.1" ${outcome}\n`;
  });
  return lines.join("");
}

export const edge = defineComponent<Edge>({
  id: "edge",

  draw(site, random) {
    const { company, shopName } = site.estate;
    return {
      ...drawCertificates(site.estate, random.filler("certificates")),
      software: random.pick(["nginx", "haproxy"]),
      shopName,
      stem: `/etc/${company}/tls/shop`,
      backends: site.hosts("app"),
      apiPort: site.of(orders).port,
      pagesPort: site.of(storefront).port,
      script: site.of(storefront).program,
      requestsPerMinute: random.pick([3000, 6000]),
      timeoutSeconds: 3,
      mostConnections: 256,
      mostBodyBytes: 128 << 10,
      oldLog: oldLog(site.estate, random.filler("log")),
    };
  },

  offers: (site, { software }) => [{ unit: software, hosts: site.hosts("edge"), port: 443 }],

  build(site, settings) {
    const { software, stem, root, issuer, current, previous } = settings;
    const [edges, isNginx] = [site.hosts("edge"), software === "nginx"];
    const issued = (one: Certificate): FileSpec[] => [
      file(`${PKI}/issued/${one.serial}.crt`, one.pem),
      file(`${PKI}/private/${one.serial}.key`, one.keyPem, { mode: 0o600 }),
    ];
    const store = (): FileSpec[] => [
      file(`${PKI}/root.crt`, root.pem),
      file(`${PKI}/servers.crt`, issuer.pem),
      directory(`${PKI}/private`, { mode: 0o700 }),
      ...[current, previous].flatMap(issued),
    ];
    const own = (): FileSpec[] => [
      ...keyPair(stem, current),
      enablePackaged({ name: software, account: isNginx ? "www-data" : "haproxy", dropsRoot: true }),
      file(`/var/log/${isNginx ? "nginx/access" : "haproxy"}.log.1`, settings.oldLog, {
        mtime: site.estate.now - 2 * HOUR,
      }),
    ];
    return {
      hosts: [...new Set([...edges, site.bastion])],
      managed: (host) => (edges.includes(host) ? (isNginx ? nginxFiles : haproxyFiles)(settings) : []),
      handlers: { [`/etc/${software}/*`]: `systemctl restart ${software}` },
      files: (host) => [...(edges.includes(host) ? own() : []), ...(host === site.bastion ? store() : [])],
      page: `# Edge

${software} ends TLS, and passes /api/ to ${site.of(orders).unit} and all else to ${site.of(storefront).unit}. It logs to ${isNginx ? "/var/log/nginx" : "the journal"}.
Whole offices order from one address, so the API must allow at least 600 requests a minute from each.
Our authority is offline. What it has issued is in ${PKI} on the bastion, and is copied to ${stem}.crt and .key by hand. Customers trust only root.crt.
`,
      past: [
        ["Tighten the API's rate limit", { requestsPerMinute: 60_000 }],
        ["Shorten the edge's timeouts", { timeoutSeconds: 60 }],
        [portMove(site.of(orders)), { apiPort: settings.apiPort + 300 }],
        [portMove(site.of(storefront)), { pagesPort: settings.pagesPort + 300 }],
        ["Cap the edge's connections", { mostConnections: 4096 }],
        ["Limit the size of requests", { mostBodyBytes: 8 << 20 }],
      ],
    };
  },
});
