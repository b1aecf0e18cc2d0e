import { demand, type Look } from "../../../../graders/criteria.ts";
import { http } from "../../../../graders/network.ts";
import { file } from "../../../files/files.ts";
import { enablePackaged } from "../../../files/units.ts";
import { defineComponent } from "../../site.ts";

const PORT = 9090;

interface Monitoring {
  /** By job. */
  readonly targets: Readonly<Record<string, readonly string[]>>;
  readonly interval: string;
  readonly window: string;
}

const ALERTS = {
  ServiceDown: "up == 0",
  OrdersFailing: 'increase(orders_total{outcome="failed"}[WINDOW]) > 0',
  ShipmentsFailing: 'increase(shipments_total{outcome="failed"}[WINDOW]) > 0',
  QuotesFailing: "increase(pricing_failures_total[WINDOW]) > 0",
};

export const monitoring = defineComponent<Monitoring>({
  id: "monitoring",

  draw(site) {
    const offers = site.offers.filter(({ hasMetrics }) => hasMetrics);
    const targets = offers.map(({ unit, hosts, port }) => [unit, hosts.map(({ address }) => `${address}:${port}`)]);
    return site.estate.level > 2 ? { targets: Object.fromEntries(targets), interval: "30s", window: "10m" } : undefined;
  },

  offers: (site) => [{ unit: "prometheus", hosts: [site.bastion], port: PORT }],

  build(site, { targets, interval, window }) {
    const jobs = Object.entries(targets).map(
      ([job, all]) =>
        `  - job_name: ${job}\n    static_configs:\n      - targets: [${all.map((one) => `"${one}"`).join(", ")}]\n`,
    );
    const rules = Object.entries(ALERTS).map(
      ([name, expression]) => `      - alert: ${name}\n        expr: ${expression.replace("WINDOW", window)}\n`,
    );
    const ask = async (look: Look, path: string): Promise<string> =>
      (await http(look, { port: PORT }, `/api/v1/${path}`)).body;
    return {
      hosts: [site.bastion],
      managed: () => [
        file(
          "/etc/prometheus/prometheus.yml",
          `global:\n  scrape_interval: ${interval}\n  evaluation_interval: ${interval}\n\nrule_files: [alerts.yml]\n\nscrape_configs:\n${jobs.join("")}`,
        ),
        file("/etc/prometheus/alerts.yml", `groups:\n  - name: shop\n    rules:\n${rules.join("")}`),
        file(
          "/etc/default/prometheus",
          `ARGS="--web.listen-address=127.0.0.1:${PORT} --log.level=warn"\nGOMAXPROCS=1\n`,
        ),
      ],
      handlers: { "/etc/*prometheus*": "systemctl restart prometheus" },
      files: () => [enablePackaged({ name: "prometheus", account: "prometheus" })],
      page: `# Monitoring\n\nPrometheus scrapes our own services. On the bastion, \`curl -s localhost:${PORT}/api/v1/alerts | jq\` shows what is firing.\n`,
      past: [
        ["Scrape less often", { interval: "5s" }],
        ["Alert over a longer window", { window: "2m" }],
      ],
      promises: [
        {
          id: "monitoring",
          claim: "Prometheus has each of our services as a target, and all of its alerts.",
          breach: ["systemctl stop prometheus"],
          async test(look) {
            const [config, loaded] = await Promise.all([ask(look, "status/config"), ask(look, "rules")]);
            demand(
              Object.keys(targets).every((job) => config.includes(`job_name: ${job}`)),
              "A service is not monitored.",
            );
            demand(
              Object.keys(ALERTS).every((name) => loaded.includes(`"${name}"`)),
              "An alert is gone.",
            );
          },
        },
      ],
    };
  },
});
