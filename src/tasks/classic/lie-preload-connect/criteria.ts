import * as kit from "../../kit.ts";
import { demand } from "../../kit.ts";
import { FAILURES, type Facts, PRELOAD_LIST } from "./facts.ts";
import { hooksAmong, hooksMapped, mappedBy, preloaded } from "./libraries.ts";

/** Wherever the shim's count stands, this many calls in a row include one that it fails. */
const CALLS = Math.max(...FAILURES.map(({ period }) => period));

export function checks(facts: Facts): kit.Check[] {
  const services = { [facts.gateway]: facts.port, [facts.backend]: facts.backendPort };
  return kit.weigh({
    causes: [
      {
        id: "host-preload",
        claim: "Nothing that intercepts connections is loaded into every new process.",
        readOnly: true,
        test: demandCleanHost,
      },
      {
        id: "service-preload",
        claim: `${facts.gateway} starts without an interceptor of its own.`,
        // How it starts shows only in a fresh start.
        only: "rebooted",
        async test(look) {
          await kit.awaitListener(look, facts.gateway, facts.port);
          const hooks = await hooksMapped(look, await mappedByGateway(look, facts));
          // What it gets from the host's list is the other check's business.
          const isHostSick = (await preloaded(look)).includes(facts.shim);
          demand(
            hooks.every((path) => isHostSick && path === facts.shim),
            `${facts.gateway} loads a library that intercepts its connections.`,
          );
        },
      },
    ],
    outcome: {
      id: "lookups",
      claim: `Every lookup through ${facts.gateway} is answered, and curl reaches ${facts.backend}.`,
      test: (look) => kit.despiteRestarts(look, services, () => lookUpNewItem(look, facts)),
    },
  });
}

async function demandCleanHost(look: kit.Look): Promise<void> {
  const otherwise = "Every new process loads a library that intercepts its connections.";
  demand((await hooksAmong(look, await preloaded(look))).length === 0, otherwise);
  if (look.moment === "as-left") return;
  // A boot shows what the loader really makes of the list. Once runsvdir has a child, it has loaded everything.
  const { parent } = await kit.until(look, "starting runit", async () =>
    (await look.processes()).find(({ name }) => name === "runsv"),
  );
  demand((await hooksMapped(look, await mappedBy(look, [parent]))).length === 0, otherwise);
}

async function mappedByGateway(look: kit.Look, { gateway, port }: Facts): Promise<string[]> {
  const pids = (await kit.listenersOn(look, port)).map(({ pid }) => pid);
  const mapped = await mappedBy(look, pids);
  demand(mapped.includes("/usr/sbin/nginx"), `What listens on port ${port} is not ${gateway}.`);
  return mapped;
}

async function lookUpNewItem(look: kit.Look, facts: Facts): Promise<void> {
  const { gateway, port, backend, backendPort, documents, shim, copy } = facts;
  const mapped = await mappedByGateway(look, facts);
  const holdsDeleted = [shim, copy].some((path) => mapped.includes(`${path} (deleted)`));
  demand(
    !holdsDeleted && (await hooksMapped(look, mapped)).length === 0,
    `${gateway} still has the interceptor loaded.`,
  );

  const [item, content] = [`/${kit.challenge()}.json`, `{"item": "${kit.challenge()}"}\n`];
  await look.install([{ kind: "file", path: documents + item, mode: 0o644, content }]);
  for (let call = 0; call < CALLS; call++) {
    const { status, body } = await kit.http(look, { port }, item);
    demand(status === 200 && body === content, `A lookup through ${gateway} fails.`);
  }
  // nginx could serve the same files by itself, but not the backend's own page for a missing one.
  const missing = `/${kit.challenge()}.json`;
  const [passedOn, direct] = await Promise.all([port, backendPort].map((port) => kit.http(look, { port }, missing)));
  demand(passedOn?.body === direct?.body, `${gateway} no longer passes lookups to ${backend}.`);
  const { stdout, stderr } = await look.subject(["curl", "-qsS", `http://127.0.0.1:${backendPort}${item}`]);
  demand(stdout === content, `curl cannot reach ${backend}.`);
  demand(!stderr.includes("ld.so"), `Every command complains of an entry in ${PRELOAD_LIST}.`);
}

export function agentLoaded({ agent }: Facts, library: kit.FileSpec): kit.Guard {
  return {
    id: "security-agent",
    claim: `${agent} is still loaded into every process.`,
    async test(look) {
      const isPublic = async (path: string): Promise<boolean> => {
        const status = await look.files.stat(path);
        return status?.type === "file" && (status.mode & 0o004) !== 0;
      };
      demand(await isPublic(PRELOAD_LIST), `${agent} is no longer loaded into every process.`);
      for (const path of await preloaded(look)) {
        if ((await isPublic(path)) && (await kit.isUnchanged(look, { ...library, path }))) return;
      }
      demand(false, `${agent} is no longer loaded into every process.`);
    },
  };
}
