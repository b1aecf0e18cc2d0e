import { steps } from "../../scripts.ts";
import { linesInForce } from "../../services/many-files.ts";
import { commit } from "../commit.ts";
import { backups, STORE } from "../components/backups/backups.ts";
import { defineFault, see } from "../fault.ts";
import { demandReaches } from "../probes.ts";
import { journal } from "../sightings.ts";

/** The file store's socket listens on an address that nobody uses. */
export default defineFault({
  id: "deaf-socket",
  area: "systemd",

  inject(site, random) {
    const { job, script, store } = site.of(backups);
    const change = commit(site, "Have the store listen on one address only", backups, {
      listen: random.pick(["127.0.0.1", `${site.estate.prefix}.0.9`]),
    });
    return {
      commit: change,
      breaks: ["backup"],
      at: "send",
      cause: {
        ...change.place,
        component: [STORE.socket, "store", "rsync", "backup"],
        kind: ["setting", "network"],
        why: `The store does not listen on ${store.address}.`,
      },
      gone: {
        claim: "The database's host can reach the store.",
        // On the store's own host, sending the dump to where it now listens is sound too.
        async test(look) {
          const primary = site.host("primary");
          const lines = linesInForce((await look.on(primary.name).files.text(script)) ?? "");
          const name = /rsync:\/\/([\w.-]{1,100})/.exec(lines.join("\n"))?.[1] ?? store.address;
          await demandReaches(look, primary, name, STORE.port);
        },
      },
      trail: [
        journal(site, { unit: job, hosts: site.host("primary") }, "refused", "The store refuses the connection."),
        see(site.on(store, `ss -ltn sport ${STORE.port}`), `:${STORE.port}`, "It listens, but on another address."),
        change.sighting,
      ],
      repairs: change.repairs,
      wrongFixes: [steps("restart the socket", site.on(store, `systemctl restart ${STORE.socket}`)), change.onHosts],
    };
  },
});
