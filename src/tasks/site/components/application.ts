// What the company's own services have in common: an account, a unit, settings in the environment, and secrets apart.
import { type Account, account, user } from "../../files/accounts.ts";
import { type FileSpec, file } from "../../files/files.ts";
import { UNITS } from "../../files/service.ts";
import { enable, unit } from "../../files/units.ts";
import type { Random } from "../../random.ts";
import type { Host } from "../estate.ts";
import type { Build, Site } from "../site.ts";

export type Environment = Readonly<Record<string, string | number>>;

export interface Application {
  readonly unit: string;
  readonly hosts: readonly Host[];
  readonly user: Account;
  readonly port: number;
  readonly folder: string;
  readonly program: string;
  readonly envFile: string;
  readonly env: Environment;
  readonly secretsFile: string;
  readonly secrets: Environment;
  /** Further lines of its unit's two sections. */
  readonly unitLines: readonly string[];
  readonly serviceLines: readonly string[];
}

export const envText = (env: Environment): string =>
  Object.entries(env)
    .map(([name, value]) => `${name}=${value}\n`)
    .join("");

/** `slot` keeps its port and its user id apart from the others'. */
export function drawApplication(site: Site, random: Random, names: readonly string[], slot: number) {
  const { company, unitPrefix } = site.estate;
  const name = random.pick(names);
  const folder = `${random.pick(["/opt", `/opt/${company}`])}/${name}`;
  return {
    unit: unitPrefix + name,
    user: account(name, 500 + 20 * slot + random.int(0, 19), { home: `/var/lib/${name}`, shell: "/usr/sbin/nologin" }),
    port: 7000 + 400 * slot + random.int(0, 299),
    folder,
    program: `${folder}/${name}`,
    envFile: random.pick([`/etc/default/${unitPrefix}${name}`, `/etc/${company}/${name}.env`]),
    secretsFile: `/etc/${company}/secrets/${name}.env`,
    secrets: {},
    unitLines: [],
    serviceLines: ["NoNewPrivileges=yes"],
  };
}

const hasSecrets = ({ secrets }: Application): boolean => Object.keys(secrets).length > 0;

export function unitText(app: Application, description: string, command = app.program): string {
  const lines = (all: readonly string[]): string => all.map((line) => `${line}\n`).join("");
  return `[Unit]
Description=${description}
After=network.target
${lines(app.unitLines)}
[Service]
User=${app.user.name}
EnvironmentFile=${app.envFile}
${hasSecrets(app) ? `EnvironmentFile=${app.secretsFile}\n` : ""}ExecStart=${command}
Restart=always
SyslogIdentifier=${app.unit}
${lines(app.serviceLines)}
[Install]
WantedBy=multi-user.target
`;
}

export const restart = ({ unit }: Pick<Application, "unit">): string =>
  `systemctl reset-failed ${unit}; systemctl restart ${unit}`;

interface Parts {
  readonly description: string;
  readonly command?: string;
  readonly managed?: readonly FileSpec[];
  files(host: Host): FileSpec[];
}

export function buildApplication(app: Application, { description, command, managed = [], files }: Parts) {
  const own = [unit(app.unit, unitText(app, description, command)), file(app.envFile, envText(app.env)), ...managed];
  return {
    hosts: app.hosts,
    managed: () => own,
    handlers: Object.fromEntries(own.map(({ path }) => [path, restart(app)])),
    files: (host) => [
      ...user(app.user),
      ...(hasSecrets(app) ? [file(app.secretsFile, envText(app.secrets), { mode: 0o600 })] : []),
      enable({ name: app.unit, account: app.user.name }),
      ...files(host),
    ],
  } satisfies Build;
}

export const dropInFolder = ({ unit }: Application): string => `${UNITS}/${unit}.service.d`;

/** For the wiki. */
export const whereItIs = (app: Application): string =>
  `\`${app.unit}\` runs ${app.program} as ${app.user.name}, with its settings in ${app.envFile}${hasSecrets(app) ? ` and its secrets in ${app.secretsFile}` : ""}.`;

export const portMove = ({ unit }: Pick<Application, "unit">): string => `Move ${unit} to its new port`;

/** Commits that any of them may have had. */
export function commonPast(app: Application): [string, Partial<Application>][] {
  const { unit, serviceLines, env } = app;
  return [
    [`Harden ${unit}`, { serviceLines: serviceLines.slice(1) }],
    [`Start ${unit} earlier in the boot`, { unitLines: ["After=remote-fs.target"] }],
    [portMove(app), { env: { ...env, PORT: app.port + 300 } }],
  ];
}
