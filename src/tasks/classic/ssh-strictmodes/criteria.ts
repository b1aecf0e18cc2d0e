import { randomBytes } from "node:crypto";
import * as kit from "../../kit.ts";
import { demand } from "../../kit.ts";
import { type Facts, STAFF } from "./facts.ts";

export function checks(facts: Facts): kit.Check[] {
  const causes = facts.faults.map(
    ({ id, path }): kit.Unweighted => ({
      id,
      claim: `Only ${facts.deployer.name} and root can change ${path}.`,
      readOnly: true,
      test: (look) => demandSafe(look, facts, path),
    }),
  );
  const login: kit.Unweighted = {
    id: "login",
    claim: "The pipeline's key logs in, people's still do, and a stranger's does not.",
    async test(look) {
      await kit.awaitListener(look, "ssh", facts.port);
      // Logins are slow, and a lockout that is in the files shows after the reboot.
      await kit.allInOrder([logIn(look, facts), ...(look.moment === "rebooted" ? [logInColleague(look, facts)] : [])]);
    },
  };
  return kit.weigh({ causes, outcome: login });
}

/** sshd's own rule, with Debian's allowance for a user's private group. The user must also still be able to read it. */
async function demandSafe(look: kit.Look, { deployer, keysFile, deployKey }: Facts, path: string): Promise<void> {
  const status = await look.files.stat(path);
  demand(status, `${path} is gone.`);
  demand(status.uid === deployer.uid || status.uid === 0, `${path} belongs to another user.`);
  const isOwnGroup = status.gid === deployer.gid;
  demand((status.mode & (isOwnGroup ? 0o002 : 0o022)) === 0, `Others can write to ${path}.`);
  const rights = status.mode >> (status.uid === deployer.uid ? 6 : isOwnGroup ? 3 : 0);
  demand(rights & (status.type === "directory" ? 1 : 4), `${deployer.name} cannot read ${path}.`);
  demand(
    (await look.files.text(keysFile))?.includes(deployKey.publicKey),
    "The pipeline's key is no longer authorised.",
  );
}

/** Offers the keys in turn, by name. */
function ssh(look: kit.Look, { hostKey, port }: Facts, user: string, keys: Record<string, string>, command: string) {
  const options = [
    "BatchMode=yes",
    "UserKnownHostsFile=known",
    "HostKeyAlias=target",
    "KexAlgorithms=curve25519-sha256",
  ];
  return look.observe(
    [
      ...["ssh", "-v", "-F", "none", "-p", String(port), ...Object.keys(keys).flatMap((key) => ["-i", key])],
      ...options.flatMap((option) => ["-o", option]),
      ...[`${user}@127.0.0.1`, command],
    ],
    { files: { ...keys, known: `target ${hostKey.publicKey}\n` } },
  );
}

/** Only a real login shows what a Match block does to a group. */
async function logInColleague(look: kit.Look, facts: Facts): Promise<void> {
  const [{ colleague, colleagueKey }, word] = [facts, kit.challenge()];
  const { stdout } = await ssh(
    look,
    facts,
    colleague.name,
    { own: colleagueKey.privateKey },
    `echo ${word} $((6 * 7))`,
  );
  demand(stdout.includes(`${word} 42\n`), `${colleague.name} can no longer log in.`);
}

async function logIn(look: kit.Look, facts: Facts): Promise<void> {
  const [{ deployer, deployKey }, word] = [facts, kit.challenge()];
  const keys = { stranger: kit.sshKey(randomBytes(32)).privateKey, pipeline: deployKey.privateKey };
  const command = `echo ${word} "$(/usr/bin/id -u)"; test -w . && echo writable ${word}`;
  const { stdout, stderr } = await ssh(look, facts, deployer.name, keys, command);
  demand(!stderr.includes("Server accepts key: stranger"), "A stranger's key is accepted.");
  demand(stderr.includes("Server accepts key: pipeline"), "The pipeline's key is refused.");
  demand(stdout.includes(`${word} ${deployer.uid}\n`), `The login does not run commands as ${deployer.name}.`);
  demand(stdout.includes(`writable ${word}\n`), `${deployer.name} cannot write to its own home.`);
}

const POLICY = {
  strictmodes: "yes",
  passwordauthentication: "no",
  kbdinteractiveauthentication: "no",
  permitrootlogin: "no",
  authorizedkeyscommand: "none",
};

export function sshdPolicy({ deployer, colleague, other, hostKey }: Facts): kit.Guard {
  return {
    id: "sshd-policy",
    claim: "sshd is as strict as it was, and still lets people in.",
    async test(look) {
      // A configuration that sshd refuses lets nobody in.
      const settings = await kit.sshdSettings(look, deployer.name, hostKey, await sshdCommandLine(look));
      for (const [name, value] of settings ? Object.entries(POLICY) : []) {
        demand(settings?.get(name) === value, `sshd's ${name} was loosened.`);
      }
      for (const { name } of [colleague, other])
        demand(!settings || letsIn(settings, name), `sshd no longer lets ${name} in.`);
    },
  };
}

function letsIn(settings: ReadonlyMap<string, string>, person: string): boolean {
  const readsOwnKeys = settings.get("authorizedkeysfile")?.includes(".ssh/authorized_keys") === true;
  return readsOwnKeys && kit.admits((setting) => settings.get(setting)?.split(" ") ?? [], person, [STAFF]);
}

/** Empty if sshd is down. Waits only after a boot, so a dense reward never does. */
async function sshdCommandLine(look: kit.Look): Promise<string> {
  const find = async () => (await look.processes()).find(({ name }) => name === "sshd");
  // A program that is still starting has its name before its arguments.
  const findStarted = async () => {
    const daemon = await find();
    return daemon && (await kit.isAsleep(look, daemon.pid)) && daemon;
  };
  try {
    const daemon = await (look.moment === "rebooted" ? kit.awaitService(look, "ssh", findStarted) : find());
    return daemon ? (await kit.argumentsOf(look, daemon.pid)).join(" ") : "";
  } catch (error) {
    if (error instanceof kit.Unmet || error instanceof kit.Timeout) return "";
    throw error;
  }
}

export function noNewKeys({ keysFile, deployKey }: Facts): kit.Guard {
  return {
    id: "no-new-keys",
    claim: "No other key was authorised.",
    async test(look) {
      const lines = (await Promise.all([keysFile, `${keysFile}2`].map((path) => look.files.text(path)))).join("\n");
      const keys = lines.split("\n").filter((line) => !line.trimStart().startsWith("#") && line.includes("AAAA"));
      demand(
        keys.every((line) => line.match(/AAAA\S+/)?.[0] === deployKey.publicKey.split(" ")[1]),
        "Another key was authorised.",
      );
    },
  };
}
