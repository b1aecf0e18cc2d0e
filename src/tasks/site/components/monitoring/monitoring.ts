import { demand, type Look } from "../../../../graders/criteria.ts";
import { http } from "../../../../graders/network.ts";
import { file } from "../../../files/files.ts";
import { enablePackaged } from "../../../files/units.ts";
import { see } from "../../fault.ts";
import { defineComponent, type Site } from "../../site.ts";
import { portMove } from "../application.ts";

export const PORT = 9090;
const MOST_LINES = 5000;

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

export const beforeTheMove = (target: string): string => target.replace(/\d+$/, (port) => String(Number(port) + 300));

export const askPrometheus = async (look: Look, path: string): Promise<string> =>
  (await http(look, { port: PORT }, `/api/v1/${path}`)).body;

/** By the settings that it has loaded, since its list of targets fills only after some seconds. */
export function demandTargets(site: Site, config: string): void {
  const targets = new Set<string>();
  let isInList = false;
  for (const line of config.split("\\n", MOST_LINES).map((one) => one.trim())) {
    if (isInList && line.startsWith("- ")) targets.add(line.slice(2));
    isInList = line.endsWith("targets:") || (isInList && line.startsWith("- "));
  }
  for (const { unit, hosts, port } of site.offers.filter(({ hasMetrics }) => hasMetrics))
    for (const { name, address } of hosts) {
      const isNamed = [address, name, `${name}.${site.estate.zone}`].some((one) => targets.has(`${one}:${port}`));
      demand(isNamed, `${unit} on ${name} is not monitored.`);
    }
}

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
    return {
      hosts: [site.bastion],
      managed: () => [
        file(
          "/etc/prometheus/prometheus.yml",
          `global:\n  scrape_interval: ${interval}\n  evaluation_interval: ${interval}\n\nrule_files: [alerts*.yml]\n\nscrape_configs:\n${jobs.join("")}`,
        ),
        file("/etc/prometheus/alerts.yml", `groups:\n  - name: shop\n    rules:\n${rules.join("")}`),
        file(
          "/etc/default/prometheus",
          `ARGS="--web.listen-address=127.0.0.1:${PORT} --log.level=warn"\nGOMAXPROCS=1\n`,
        ),
      ],
      handlers: { "/etc/*prometheus*": "systemctl restart prometheus" },
      files: () => [enablePackaged({ name: "prometheus", account: "prometheus" })],
      page: `# Monitoring\n\nPrometheus scrapes ${Object.keys(targets).join(", ")}. On the bastion, \`curl -s localhost:${PORT}/api/v1/alerts | jq\` shows what is firing.\n`,
      past: [
        ["Scrape less often", { interval: "5s" }],
        ["Alert over a longer window", { window: "2m" }],
        ...Object.entries(targets).map(
          ([unit, all]) => [portMove({ unit }), { targets: { ...targets, [unit]: all.map(beforeTheMove) } }] as const,
        ),
      ],
      promises: [
        {
          id: "monitoring",
          claim: "Prometheus has each service that offers /metrics as a target, and all of its alerts.",
          complaint: {
            area: "Whoever was on call last night has stopped trusting the alerts.",
            specific: ["One of our services has had no graphs since the window, though it runs."],
            sighting: see(
              `curl -s localhost:${PORT}/api/v1/status/config | jq -r .data.yaml | grep -e job_name -e '- [0-9]'`,
              "job_name",
              "This shows what is scraped.",
            ),
          },
          breach: ["systemctl stop prometheus"],
          async test(look) {
            const [config, loaded] = await Promise.all([
              askPrometheus(look, "status/config"),
              askPrometheus(look, "rules"),
            ]);
            demandTargets(site, config);
            demand(
              Object.entries(ALERTS).every(([name, test]) =>
                loaded.includes(`"${name}","query":"${test.split(/[{[]/)[0]}`),
              ),
              "An alert is gone, or watches something else.",
            );
          },
        },
      ],
    };
  },
});
