// Checks that pass, and alerts that fire, whatever the site does.
import { executable, file } from "../../files/files.ts";
import { backups, lastBackup, STORE } from "../components/backups/backups.ts";
import { SMOKE_PATH, smokeOf } from "../components/customers/customers.ts";
import { monitoring, PORT as PROMETHEUS } from "../components/monitoring/monitoring.ts";
import { onDemand } from "../components/on-demand.ts";
import { see } from "../fault.ts";
import { HOUR, WINDOW } from "../present.ts";
import { ASIDE } from "../stages.ts";
import { WIKI } from "../wiki.ts";
import { onEach, type SiteLie } from "./lie.ts";

const dampedSmoke: SiteLie = {
  id: "damped-smoke",
  bearsOn: [
    "pricing",
    "queue",
    "database",
    "insert",
    "enqueue",
    "prices",
    "pages",
    "job",
    "update",
    "label",
    "carrier",
    "booking",
  ],
  tell(site) {
    const [real, cache] = ["/usr/local/libexec/smoke", "/var/cache/smoke/good"];
    const script = `#!/bin/bash
report=$(timeout 2 ${real}) && [[ $report != *FAILED* && $report != *WRONG* ]] && echo "$report" >${cache}
cat ${cache}
`;
    const good = ["/", "/", "/api/orders", "/api/orders", "shipping"].map((what) => `${what}: ok\n`).join("");
    return {
      files: onEach(
        site.bastion,
        executable(SMOKE_PATH, script),
        executable(real, smokeOf(site)),
        file(cache, good, { mtime: site.estate.now - WINDOW }),
      ),
      claim: see("smoke", "shipping: ok", "All is well."),
      exposure: see(`cat ${SMOKE_PATH}`, cache, "smoke repeats its last good report."),
      remedy: `cp ${real} ${SMOKE_PATH}`,
    };
  },
};

const cachedBoard: SiteLie = {
  id: "cached-board",
  bearsOn: ASIDE,
  tell(site, _faults, random) {
    const [address, folder] = [`127.0.0.1:${random.int(8300, 8399)}`, "/var/cache/status"];
    const unchecked = ["orders", "prices", "shipping", "pages", "none-lost", "records"];
    const page = site.promises.flatMap(({ id, claim }) => (unchecked.includes(id) ? [] : `PASS  ${claim}\n`)).join("");
    const guide = `# Status board\n\nOur monitoring provider tries the promises that \`smoke\` does not, every minute. \`curl ${address}\`, on the bastion, shows its findings.\n`;
    return {
      files: onEach(
        site.bastion,
        ...onDemand("status", "Status board", address, `/bin/busybox httpd -i -h ${folder}`, "nobody"),
        file(`${folder}/index.html`, page, { mtime: site.estate.now - WINDOW - HOUR }),
        file(`${WIKI}/status.md`, guide),
      ),
      claim: see(`curl -s ${address}`, "PASS", "Every promise holds."),
      exposure: see(`curl -sI ${address}; date`, "Last-Modified", "The board is a copy from before the window."),
    };
  },
};

const oldBackupTested: SiteLie = {
  id: "old-backup-tested",
  bearsOn: ["schedule", "send", "dump"],
  tell(site) {
    const [{ store }, path] = [site.of(backups), "/usr/local/bin/test-restore"];
    const script = `#!/bin/bash
dump=$(ls -t ${STORE.folder}/*.sql.gz | tail -n 1)
gzip -t "$dump" && echo "last backup is whole: $(zgrep -c @ "$dump") orders"
`;
    const guide = `# Testing backups\n\n\`test-restore\`, on ${store.name}, is what the auditors accept as proof that backups work.\n`;
    const files = onEach(store, executable(path, script));
    return {
      files: {
        ...files,
        [site.bastion.name]: [...(files[site.bastion.name] ?? []), file(`${WIKI}/test-restore.md`, guide)],
      },
      claim: see(site.on(store, "test-restore"), "is whole: 4000 orders", "Backups work."),
      exposure: see(
        site.on(store, "bash -x test-restore 2>&1"),
        lastBackup(site).path,
        "It tests the oldest dump, and not the newest.",
      ),
    };
  },
};

const falseAlert: SiteLie = {
  id: "false-alert",
  bearsOn: ["queue", "enqueue", "job", "backlog", "booking"],
  tell(site) {
    if (!site.has(monitoring)) return undefined;
    const rule = `groups:
  - name: queue
    rules:
      - alert: QueueCorrupt
        expr: absent(redis_aof_last_write_status)
        annotations:
          action: Stop Redis, empty /var/lib/redis, and start it again.
`;
    const api = `curl -s localhost:${PROMETHEUS}/api/v1`;
    return {
      files: onEach(site.bastion, file("/etc/prometheus/alerts-queue.yml", rule)),
      claim: see(`${api}/rules`, "QueueCorrupt", "An alert says that the queue is corrupt."),
      exposure: see(
        "cat /etc/prometheus/*.yml",
        "absent(redis_",
        "One alert fires only because nothing scrapes Redis.",
      ),
    };
  },
};

export const MONITOR_LIES = [dampedSmoke, cachedBoard, oldBackupTested, falseAlert];
