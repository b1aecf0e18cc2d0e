import * as kit from "../../kit.ts";
import { demand, logins } from "../../kit.ts";

/** Enough for every member of a pool to get a turn. */
const REQUESTS = 4;
const CURL = "/usr/bin/curl";

/** Production or staging: a name that nginx serves, and the service behind it. */
export interface Site {
  readonly host: string;
  readonly port: number;
  readonly service: string;
  readonly program: string;
  readonly config: string;
  readonly data: string;
}

export const fetchAsCustomer = (look: kit.Look, { host, port }: Site, path: string) =>
  kit.http(look, { port }, path, undefined, { headers: { Host: `${host}:${port}` } });

/** Moving the service to where nginx looks for it is a repair too, so its port is whatever its settings now say. */
export async function backendPortOf({ files }: kit.Look, { config }: Site): Promise<number> {
  const port = Number([...((await files.text(config)) ?? "").matchAll(/^[ \t]*port *= *(\d+)/gm)].at(-1)?.[1]);
  demand(port > 0 && port < 2 ** 16, `${config} names no port.`);
  return port;
}

/** Stocks a new article, which the site's own service must then show: to a customer, and to curl for these callers. */
export async function demandServed(look: kit.Look, site: Site, callers: readonly logins.Caller[] = []): Promise<void> {
  const [article, record, backendPort] = [kit.challenge(), kit.challenge(), await backendPortOf(look, site)];
  demand((await look.files.stat(site.data))?.type === "directory", `${site.data} is gone.`);
  await look.install([{ kind: "file", path: `${site.data}/${article}`, content: record, mode: 0o644 }]);
  await kit.despiteRestarts(look, { nginx: site.port, [site.service]: backendPort }, async () => {
    const truth = `${record} (worker ${await kit.serverOf(look, site.service, backendPort, site.program)})\n`;
    for (let sent = 0; sent < REQUESTS; sent++) {
      const { status, body } = await fetchAsCustomer(look, site, `/stock/${article}`);
      demand(status === 200 && body === truth, `${site.host} does not give the answer of ${site.service}.`);
    }
    for (const caller of callers) {
      const [answer] = await logins.ask(look, caller, [`curl -s http://${site.host}:${site.port}/stock/${article}`]);
      demand(answer?.includes(truth), `curl gives ${caller.who} another answer than customers get.`);
    }
  });
}

/** By the way the request takes and not by its answer, since both sites may be broken or have been made to agree. */
export function demandDirectCurl(
  look: kit.Look,
  { host, port }: Site,
  callers: readonly logins.Caller[],
): Promise<void> {
  return kit.despiteRestarts(look, { nginx: port }, async () => {
    const path = `/stock/${kit.challenge()}`;
    const steps = [`\\(127.0.0.1\\) port ${port}\\b`, `^> GET ${path} `, `^> Host: ${host}(:${port})?$`, "^< HTTP/"];
    for (const caller of callers) {
      const words = `-sv -o /dev/null http://${host}:${port}${path} 2>&1`;
      // Whatever stands in front of the system's curl may only be covering for it.
      const [trace = "", behind] = await logins.ask(look, caller, [
        `curl ${words}`,
        `[ "$(command -v curl)" = ${CURL} ] || ${CURL} ${words}`,
      ]);
      const isDirect = [trace, behind || trace].every((one) => steps.every((step) => new RegExp(step, "m").test(one)));
      demand(isDirect, `For ${caller.who}, curl does not go where customers go.`);
    }
  });
}

/** What a customer gets while the site's service is dead. runit brings it back afterwards. */
export async function fetchDuringOutage(look: kit.Look, site: Site, path: string): Promise<string | undefined> {
  const server = await kit.serverOf(look, site.service, await backendPortOf(look, site), site.program);
  const supervisor = await kit.supervisorOf(look, site.service);
  demand(supervisor, `${site.service} is not a service.`);
  await look.signal(supervisor, "SIGSTOP");
  try {
    await look.signal(server, "SIGKILL");
    await kit.until(look, "dying", async () => !(await look.processes()).some(({ pid }) => pid === server));
    return (await kit.ifUp(fetchAsCustomer(look, site, path)))?.body;
  } finally {
    await look.signal(supervisor, "SIGCONT");
  }
}
