import { randomBytes } from "node:crypto";
import { posix } from "node:path";
import * as kit from "../../kit.ts";
import { demand, linesInForce } from "../../kit.ts";

export const SSHD = "/usr/sbin/sshd";
/** It has moved to / by the time it listens. */
const STARTS_IN = "/etc/service/ssh";
const LONGEST_COMMAND_LINE = 4096;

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
    demand(!/can continue:.{0,200}(password|keyboard)/.test(stderr), "sshd offers to take a password.");
  });
}

/** The options of the running sshd that bear on its settings. It rewrites its arguments into one line. */
const daemonOptions = kit.oncePerLook(async (look: kit.Look, { port }: Server): Promise<string[]> => {
  if (look.moment === "rebooted") await kit.ifUp(kit.awaitListener(look, "ssh", port));
  const [daemon] = await kit.listenersOn(look, port);
  const line = daemon ? (await kit.argumentsOf(look, daemon.pid)).join(" ") : "";
  demand(line.length <= LONGEST_COMMAND_LINE, "sshd's command line is too long to check.");
  return [...line.matchAll(/ -[46Deq]*(?:([fh]) ?(\S+)|o ?(\w+[ =]\S+))/g)].map(([, flag, path = "", setting]) =>
    flag ? `-${flag}${posix.resolve(STARTS_IN, path)}` : `-o${setting}`,
  );
});

/**
 * What the configuration comes to for one user, or undefined if sshd refuses it and so lets nobody in. It takes the
 * machine's own sshd to know who is in which group, so this may show harm but must never earn credit.
 */
export async function settingsFor(look: kit.Look, server: Server, name: string) {
  const connection = `user=${name},host=localhost,addr=127.0.0.1,laddr=127.0.0.1,lport=${server.port}`;
  const { stdout } = await look.subject([SSHD, "-T", "-C", connection, ...(await daemonOptions(look, server))]);
  const rows = linesInForce(stdout).filter((line) => line.includes(" "));
  const values = (setting: string) =>
    rows.filter((line) => line.startsWith(`${setting} `)).flatMap((line) => line.split(" ").slice(1));
  return values("port").length > 0 ? values : undefined;
}
