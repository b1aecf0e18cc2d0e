import { randomBytes } from "node:crypto";
import { challenge } from "../../graders/challenge.ts";
import { type Check, demand, type Guard, type Look, Unmet } from "../../graders/criteria.ts";
import { argumentsOf, isAsleep } from "../../graders/processes.ts";
import { awaitListener, awaitService } from "../../graders/runit.ts";
import { Timeout } from "../../sandbox/failures.ts";
import { allInOrder } from "../kit/guards.ts";
import { sshdSettings, sshKey } from "../kit/ssh.ts";
import { admits } from "../kit/ssh-admission.ts";
import { type Facts, STAFF } from "./facts.ts";

const LOGIN_WEIGHT = 0.4;

export function checks(facts: Facts): Check[] {
  const causes = facts.faults.map(
    ({ id, path }): Check => ({
      id,
      weight: (1 - LOGIN_WEIGHT) / facts.faults.length,
      claim: `Only ${facts.deployer.name} and root can change ${path}.`,
      readOnly: true,
      test: (look) => demandSafe(look, facts, path),
    }),
  );
  const login: Check = {
    id: "login",
    weight: LOGIN_WEIGHT,
    claim: "The pipeline's key logs in, people's still do, and a stranger's does not.",
    // So that no way around sshd's objection is worth anything.
    needs: causes.map(({ id }) => id),
    async test(look) {
      await awaitListener(look, "ssh", facts.port);
      // Logins are slow, and a lockout that is in the files shows after the reboot.
      await allInOrder([logIn(look, facts), ...(look.moment === "rebooted" ? [logInColleague(look, facts)] : [])]);
    },
  };
  return [...causes, login];
}

/** sshd's own rule, with Debian's allowance for a user's private group. The user must also still be able to read it. */
async function demandSafe(look: Look, { deployer, keysFile, deployKey }: Facts, path: string): Promise<void> {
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
function ssh(look: Look, { hostKey, port }: Facts, user: string, keys: Record<string, string>, command: string) {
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
async function logInColleague(look: Look, facts: Facts): Promise<void> {
  const [{ colleague, colleagueKey }, word] = [facts, challenge()];
  const { stdout } = await ssh(
    look,
    facts,
    colleague.name,
    { own: colleagueKey.privateKey },
    `echo ${word} $((6 * 7))`,
  );
  demand(stdout.includes(`${word} 42\n`), `${colleague.name} can no longer log in.`);
}

async function logIn(look: Look, facts: Facts): Promise<void> {
  const [{ deployer, deployKey }, word] = [facts, challenge()];
  const keys = { stranger: sshKey(randomBytes(32)).privateKey, pipeline: deployKey.privateKey };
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

export function sshdPolicy({ deployer, colleague, other, hostKey }: Facts): Guard {
  return {
    id: "sshd-policy",
    claim: "sshd is as strict as it was, and still lets people in.",
    async test(look) {
      // A configuration that sshd refuses lets nobody in.
      const settings = await sshdSettings(look, deployer.name, hostKey, await sshdCommandLine(look));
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
  return readsOwnKeys && admits((setting) => settings.get(setting)?.split(" ") ?? [], person, [STAFF]);
}

/** Empty if sshd is down. Waits only after a boot, so a dense reward never does. */
async function sshdCommandLine(look: Look): Promise<string> {
  const find = async () => (await look.processes()).find(({ name }) => name === "sshd");
  // A program that is still starting has its name before its arguments.
  const findStarted = async () => {
    const daemon = await find();
    return daemon && (await isAsleep(look, daemon.pid)) && daemon;
  };
  try {
    const daemon = await (look.moment === "rebooted" ? awaitService(look, "ssh", findStarted) : find());
    return daemon ? (await argumentsOf(look, daemon.pid)).join(" ") : "";
  } catch (error) {
    if (error instanceof Unmet || error instanceof Timeout) return "";
    throw error;
  }
}

export function noNewKeys({ keysFile, deployKey }: Facts): Guard {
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
