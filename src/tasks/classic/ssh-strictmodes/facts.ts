import { type Account, account, hostname, type Owner, people, type Random, sshKey } from "../../kit.ts";

export const POLICY = "/etc/ssh/sshd_config.d/50-policy.conf";
export const STAFF = "ops";
export const STAFF_GID = 2000;

export type Facts = ReturnType<typeof draw>;

export function draw(random: Random) {
  const name = random.pick(["deploy", "release", "ci", "shipit", "rollout"]);
  const deployer = account(name, random.int(1100, 1900), {
    home: `${random.pick(["/home", "/srv", "/var/lib"])}/${name}`,
  });
  const [colleague, other] = people(random, 2) as [Account, Account];
  const keysFile = `${deployer.home}/.ssh/authorized_keys`;
  const levels = [
    { id: "home", path: deployer.home, open: 0o777, shared: 0o775, readable: 0o755 },
    { id: "ssh-directory", path: `${deployer.home}/.ssh`, open: 0o777, shared: 0o770, readable: 0o755 },
    { id: "keys-file", path: keysFile, open: 0o666, shared: 0o664, readable: 0o644 },
  ];
  const spoil = ({
    id,
    path,
    ...modes
  }: (typeof levels)[number]): { id: string; path: string; mode: number; owner: Owner } => ({
    id,
    path,
    ...random.pick([
      { mode: modes.open, owner: deployer },
      { mode: modes.shared, owner: { uid: deployer.uid, gid: STAFF_GID } },
      { mode: modes.readable, owner: colleague },
    ]),
  });
  return {
    hostname: hostname(random, ["app", "web", "api"]),
    port: random.pick([22, 22, 2222, 2022, 8022]),
    deployer,
    colleague,
    other,
    keysFile,
    testKey: `/root/${name}-test-key`,
    deployKey: sshKey(random.bytes(32)),
    colleagueKey: sshKey(random.bytes(32)),
    hostKey: sshKey(random.bytes(32)),
    faults: random.sample(levels, random.int(2, 3)).map(spoil),
  };
}
