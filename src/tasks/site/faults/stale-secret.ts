import { demand } from "../../../graders/criteria.ts";
import { file } from "../../files/files.ts";
import { steps } from "../../scripts.ts";
import { type Application, envText, restart } from "../components/application.ts";
import { orders } from "../components/orders/orders.ts";
import { shipper } from "../components/shipper/shipper.ts";
import { VAULT } from "../components/staff/staff.ts";
import { defineFault, see } from "../fault.ts";
import { demandLogin, settingsOf } from "../probes.ts";
import { journal, promiseOf, reloadAndRestart } from "../sightings.ts";
import type { Component } from "../site.ts";
import type { Stage } from "../stages.ts";

/** A secret was rotated, and one host still has the old one. */
export default defineFault({
  id: "stale-secret",
  area: "classic",

  inject(site, random) {
    const { component, name, vault, shows, stage } = random.pick<{
      component: Component<Application>;
      name: string;
      vault: string;
      shows: string;
      stage: Stage;
    }>([
      { component: orders, name: "PGPASSWORD", vault: "db-orders", shows: "authentication failed", stage: "database" },
      { component: orders, name: "REDIS_PASSWORD", vault: "redis", shows: "WRONGPASS", stage: "queue" },
      { component: shipper, name: "CARRIER_TOKEN", vault: "carrier", shows: "unknown token", stage: "booking" },
    ]);
    const app = site.of(component);
    const [host, right] = [random.pick(app.hosts), String(app.secrets[name])];
    const stale = random.hex(right.length);
    const there = { unit: app.unit, hosts: host };
    const feed = (command: string): string => `(${reloadAndRestart(site, there, command)}) <${VAULT}/${vault}`;
    return {
      byHand: {
        hosts: host,
        files: [file(app.secretsFile, envText({ ...app.secrets, [name]: stale }), { mode: 0o600 })],
      },
      breaks: [promiseOf(app)],
      at: stage,
      cause: {
        host: host.name,
        component: app.unit,
        kind: "credential",
        where: app.secretsFile,
        signal: name,
        why: `${host.name} has an old ${name}.`,
      },
      gone: {
        claim: `${app.unit} runs with a ${name} that is accepted.`,
        async test(look) {
          if (name === "PGPASSWORD") await demandLogin(look, app);
          else demand((await settingsOf(look, host, app))(name) === right, "It does not have the vault's.");
        },
      },
      trail: [
        journal(site, app, shows, "Its secret is refused."),
        see(
          `cat ${VAULT}/${vault}; ${site.on(host, `cat ${app.secretsFile}`)}`,
          stale,
          "The host has another than the vault.",
        ),
      ],
      repairs: [
        steps("replace it from the vault", feed(`sed -i s/^${name}=.*/${name}=$(cat)/ ${app.secretsFile}`)),
        steps("add the vault's after it", feed(`echo ${name}=$(cat) >>${app.secretsFile}`)),
      ],
      wrongFixes: [steps("restart the service", site.on(host, restart(app)))],
    };
  },
});
