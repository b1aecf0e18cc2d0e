// The ways in which a worker comes by the password, and how each is left with the old one.

import type * as kit from "../../kit.ts";
import { executable, file, link, see } from "../../kit.ts";

export const GROUP = "secrets";
export const STORE = "/etc/secrets/redis";
export const CURRENT = `${STORE}/current`;

export interface Facts {
  readonly owner: kit.Account;
  readonly oldPath: string;
  readonly oldPassword: string;
  /** The worker's service, run with these groups besides its own. */
  launch(...groups: string[]): kit.FileSpec[];
}

export interface Supply {
  /** Where the worker looks, in order. */
  readonly paths: readonly string[];
  readonly healthy: readonly kit.FileSpec[];
  readonly poison: readonly kit.FileSpec[];
  /** Shows why it has the old password. */
  readonly sighting: kit.Sighting;
  readonly repair: string;
  /** Works until the next boot. */
  readonly stopgap?: string;
  /** Its boot hook says that it may read no other secret. */
  readonly isConfined?: boolean;
}

function pinnedLink({ owner: { name }, oldPath, launch }: Facts): Supply {
  const path = `/etc/workers/${name}.password`;
  return {
    paths: [path],
    healthy: [...launch(GROUP), link(path, CURRENT)],
    poison: [link(path, oldPath)],
    sighting: see(`ls -l ${path}`, oldPath, `${name}'s link leads to the old version, and not to current.`),
    repair: `ln -sf ${CURRENT} ${path}`,
  };
}

function copiedAtBoot({ owner: { name }, oldPassword, launch }: Facts): Supply {
  const [path, hookPath, bundled] = [`/run/${name}/password`, `/etc/boot.d/50-${name}`, `/opt/workers/${name}.seed`];
  const copy = (source: string) => `install -D -o ${name} -m 400 ${source} ${path}`;
  const hook = (source: string) =>
    executable(hookPath, `#!/bin/sh\n# ${name} may read no other secret.\n${copy(source)}\n`);
  return {
    paths: [path],
    healthy: [...launch(), hook(CURRENT), file(bundled, `${oldPassword}\n`, { mode: 0o600 })],
    poison: [hook(bundled)],
    sighting: see(
      `grep -rs ${path} /etc`,
      bundled,
      `${name}'s copy is made at boot from a seed file, and not from current.`,
    ),
    repair: `sed -i s,${bundled},${CURRENT}, ${hookPath}; ${hookPath}`,
    stopgap: copy(CURRENT),
    isConfined: true,
  };
}

function silentFallback({ owner, oldPassword, launch }: Facts): Supply {
  const spare = `${owner.home}/password`;
  return {
    paths: [CURRENT, spare],
    healthy: [...launch(GROUP), file(spare, `${oldPassword}\n`, { owner, mode: 0o600 })],
    poison: launch().filter(({ kind }) => kind === "file"),
    sighting: see(
      `tail -n 1 /etc/service/${owner.name}/run`,
      `-u ${owner.name}:${owner.name} `,
      `${owner.name} runs without the group ${GROUP}, so it cannot read current.`,
    ),
    repair: `sed -i 's/-u [^ ]*/&:${GROUP}/' /etc/service/${owner.name}/run`,
  };
}

export const SUPPLIES = [pinnedLink, copiedAtBoot, silentFallback];
