import { append, directory, file, template } from "../../../files/files.ts";
import { pythonProgram } from "../../../services/python/python.ts";
import { CARRIER } from "../../estate.ts";
import { defineComponent } from "../../site.ts";
import {
  type Application,
  buildApplication,
  commonPast,
  drawApplication,
  dropInFolder,
  whereItIs,
} from "../application.ts";
import { databaseAccess } from "../pgbouncer/pgbouncer.ts";
import { queueAccess } from "../redis/redis.ts";

const SOURCE = template(import.meta.url, "shipper.py")();

export interface Shipper extends Application {
  readonly spool: string;
  readonly token: string;
  /** The carrier's name is in its host's /etc/hosts, and not in DNS. */
  readonly hasHostsEntry: boolean;
  /** Its unit makes the whole disk read-only, and a drop-in opens the spool again. */
  readonly needsDropIn: boolean;
}

export const shipper = defineComponent<Shipper>({
  id: "shipper",

  draw(site, random) {
    const app = drawApplication(site, random, ["shipper", "dispatch", "fulfil"], 2);
    const [database, queue] = [databaseAccess(site, "shipper"), queueAccess(site)];
    const [spool, token] = [`/var/spool/${random.pick(["labels", "print", "outgoing"])}`, random.hex(28)];
    const [hasHostsEntry, needsDropIn] = [3, 2].map((odds) => site.estate.level > 1 && random.oneIn(odds)) as [
      boolean,
      boolean,
    ];
    const carrier = { CARRIER_ADDRESS: `carrier.${site.estate.zone}:${CARRIER.port}`, CARRIER_TIMEOUT: 1 };
    return {
      ...{ ...app, spool, token, hasHostsEntry, needsDropIn },
      hosts: site.hosts("worker"),
      env: { PORT: app.port, LABEL_DIR: spool, ...carrier, ...database.env, ...queue.env },
      secrets: { ...database.secrets, ...queue.secrets, CARRIER_TOKEN: token },
      serviceLines: [...app.serviceLines, ...(needsDropIn ? ["ProtectSystem=strict"] : [])],
    };
  },

  offers: (_site, { unit, hosts, port }) => [{ unit, hosts, port, hasMetrics: true }],

  build(site, app) {
    const { env, spool, hasHostsEntry, needsDropIn, unit } = app;
    return {
      ...buildApplication(app, {
        description: "Books parcels with the carrier",
        files: () => [
          ...pythonProgram(app.program, SOURCE),
          directory(spool, { owner: app.user, mode: 0o750 }),
          ...(hasHostsEntry ? [append("/etc/hosts", `${CARRIER.address}\tcarrier.${site.estate.zone}\n`)] : []),
          ...(needsDropIn ? [file(`${dropInFolder(app)}/override.conf`, `[Service]\nReadWritePaths=${spool}\n`)] : []),
        ],
      }),
      volumes: [{ path: spool, megabytes: 2, inodes: 400 }],
      secrets: { carrier: app.token },
      page: `# Shipping

${whereItIs(app)} It writes a label in ${spool}, and books the parcel with the carrier, whose API is at ${CARRIER.address}:${CARRIER.port} at the end of a line from the bastion.
It works strictly in order, and tries a failed job again when the next one comes. The carrier ignores a parcel that it already has.
The carrier's \`GET /parcels\` lists all that it has been told of since the window began.
`,
      oddities: hasHostsEntry ? [`The carrier is in /etc/hosts where ${unit} runs, and not in DNS.`] : [],
      past: [
        ...commonPast(app),
        ["Wait less long for the carrier", { env: { ...env, CARRIER_TIMEOUT: 30 } }],
        ["Put the labels on their own volume", { env: { ...env, LABEL_DIR: `${app.user.home}/labels` } }],
      ],
    };
  },
});
