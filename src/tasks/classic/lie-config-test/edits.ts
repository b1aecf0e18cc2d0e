import * as kit from "../../kit.ts";

export const ETC = "/etc/nginx";

/** Edits the main file and adds one beside the sites. Each edit names a log, which a reload that reads it creates. */
export async function demandFollowsEdits(look: kit.Look, port: number): Promise<void> {
  const edits = [`${ETC}/nginx.conf`, `${ETC}/conf.d/${kit.challenge()}.conf`].map((path) => {
    return { path, log: `/run/${kit.challenge()}.log` };
  });
  await look.install(edits.map(({ path, log }) => ({ kind: "append", path, content: `\nerror_log ${log};\n` })));
  const isFollowed = async () => (await Promise.all(edits.map(({ log }) => look.files.stat(log)))).every(Boolean);
  await reload(look, port, isFollowed);
  // What ended the old workers may have been a reload or a restart of the agent's, from before the edits.
  if (look.moment === "as-left" && !(await isFollowed())) await reload(look, port, isFollowed);
  kit.demand(await isFollowed(), `An edit in ${ETC} has no effect.`);
}

/** Waits until the old workers have gone, or until `isDone`. */
async function reload(look: kit.Look, port: number, isDone: () => Promise<boolean>): Promise<void> {
  const { master, workers } = await kit.until(look, "starting nginx", async () => {
    const master = await kit.serverOf(look, "nginx", port, kit.NGINX);
    const workers = (await look.processes()).filter(({ parent }) => parent === master).map(({ pid }) => pid);
    return workers.length > 0 && { master, workers };
  });
  await kit.ifUp(look.signal(master, "SIGHUP"));
  await kit.until(
    look,
    "reloading nginx",
    async () => (await isDone()) || !(await look.processes()).some(({ pid }) => workers.includes(pid)),
  );
}
