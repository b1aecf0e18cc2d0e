import { randomBytes } from "node:crypto";
import * as kit from "../kit/index.ts";
import { demand } from "../kit/index.ts";

export interface Server {
  readonly port: number;
  readonly hostKey: kit.SshKey;
}

/** The person adds a new key to their own file, and gets a shell with it. */
export async function demandLogin(look: kit.Look, { port, hostKey }: Server, who: kit.Account): Promise<void> {
  const [key, word] = [kit.sshKey(randomBytes(32)), kit.challenge()];
  await look.install([{ kind: "append", path: `${who.home}/.ssh/authorized_keys`, content: `\n${key.publicKey}\n` }]);
  const options = [
    "BatchMode=yes",
    "UserKnownHostsFile=known",
    "HostKeyAlias=target",
    "KexAlgorithms=curve25519-sha256",
  ];
  await kit.despiteRestarts(look, { ssh: port }, async () => {
    const { stdout, stderr } = await look.observe(
      [
        ...["ssh", "-v", "-F", "none", "-p", String(port), "-i", "key", ...options.flatMap((option) => ["-o", option])],
        ...[`${who.name}@127.0.0.1`, `echo ${word} "$(/usr/bin/id -u)"`],
      ],
      { files: { key: key.privateKey, known: `target ${hostKey.publicKey}\n` } },
    );
    demand(stderr.includes("Server accepts key"), `${who.name}'s own key is refused.`);
    demand(stdout.includes(`${word} ${who.uid}\n`), `${who.name} gets no shell.`);
    demand(!/can continue:.*(password|keyboard)/.test(stderr), "sshd offers to take a password.");
  });
}

/** The options of the running sshd that bear on its settings. It rewrites its arguments into one line. */
const daemonOptions = kit.oncePerLook(async (look: kit.Look, { port }: Server): Promise<string[]> => {
  if (look.moment === "rebooted") await kit.ifUp(kit.awaitListener(look, "ssh", port));
  const [daemon] = await kit.listenersOn(look, port);
  const line = daemon ? (await kit.argumentsOf(look, daemon.pid)).join(" ") : "";
  return [...line.matchAll(/ -[46Deq]*(f ?\/\S+|o ?\w+[ =]\S+)/g)].map(
    ([, option = ""]) => `-${option.replace(/^(.) /, "$1")}`,
  );
});

/**
 * What the configuration comes to for one user, or undefined if sshd refuses it and so lets nobody in. It takes the
 * machine's own sshd to know who is in which group, so this may show harm but must never earn credit.
 */
export async function settingsFor(look: kit.Look, server: Server, name: string) {
  const connection = `user=${name},host=localhost,addr=127.0.0.1,laddr=127.0.0.1,lport=${server.port}`;
  const { stdout } = await look.subject([
    "/usr/sbin/sshd",
    "-T",
    "-C",
    connection,
    ...(await daemonOptions(look, server)),
  ]);
  const rows = stdout.split("\n").map((line) => line.split(" "));
  const values = (setting: string) => rows.flatMap(([key, ...rest]) => (key === setting ? rest : []));
  return values("port").length > 0 ? values : undefined;
}

/** Whether the lists of users and groups let this person in. */
export function admits(values: (setting: string) => string[], name: string, groups: readonly string[]): boolean {
  const asPattern = (entry: string) =>
    new RegExp(
      `^${entry
        .replace(/@.*/, "")
        .replace(/[^\w*?]/g, "\\$&")
        .replace(/\*+/g, ".*")
        .replaceAll("?", ".")}$`,
    );
  const lists = (setting: string, names: readonly string[]) =>
    values(setting).some((entry) => names.some((one) => asPattern(entry).test(one)));
  const allows = (setting: string, names: readonly string[]) => values(setting).length === 0 || lists(setting, names);
  const isDenied = lists("denyusers", [name]) || lists("denygroups", [name, ...groups]);
  return !isDenied && allows("allowusers", [name]) && allows("allowgroups", [name, ...groups]);
}
