import { executable, type FileSpec, file, ROOT, service, template, user } from "../../kit.ts";
import { ledgerFiles } from "../ledger/ledger.ts";
import { type Cause, type Facts, UPLOADS } from "./facts.ts";

const runbook = template(import.meta.url, "runbook.txt");

const launcher = ({ name, program }: Facts, preamble: string, config: string): FileSpec[] =>
  service({ name, account: name, before: preamble, program: `${program} --config ${config}` });

const ruleText = (path: string, owner: string): string =>
  `# Type Path Mode User Group Age\nd ${path} 0755 ${owner} ${owner} -\n`;

export function healthy(facts: Facts): FileSpec[] {
  const { name, keeps, log, program, config, database, socket } = facts;
  return [
    ...ledgerFiles(facts, { listen: socket }),
    ...launcher(facts, "", config),
    ...user(facts.colleague),
    file(facts.rule, ruleText(facts.socketDirectory, name)),
    // Also keeps the boot running systemd-tmpfiles, should a repair leave no other rule in /etc.
    file("/etc/tmpfiles.d/uploads.conf", ruleText(UPLOADS, "www-data")),
    file(facts.runbook, runbook({ name, keeps, log, program, config, database, socket })),
  ];
}

export function poison(facts: Facts): FileSpec[] {
  const spoil: Record<Cause, (facts: Facts) => FileSpec[]> = {
    settings: spoilLauncher,
    database: spoilDatabase,
    "socket-directory": spoilBoot,
  };
  return facts.causes.flatMap((cause) => spoil[cause](facts));
}

function spoilLauncher(facts: Facts): FileSpec[] {
  const { name, prefix } = facts;
  const relative = `etc/${name}.conf`;
  switch (facts.launcherFault) {
    case "no-directory":
      return launcher(facts, "# Ported from the init script.\n", relative);
    case "wrong-directory":
      return launcher(facts, `cd ${prefix}/bin || exit\n`, relative);
    case "renamed-variable":
      return [
        file(`/etc/default/${name}`, `# Where the release is unpacked.\nINSTALL_DIR=${prefix}\n`),
        ...launcher(facts, `. /etc/default/${name}\n`, `"$PREFIX/${relative}"`),
      ];
  }
}

function spoilDatabase({ databaseFault, owner: { home }, database, oldUid }: Facts): FileSpec[] {
  switch (databaseFault) {
    case "restored-by-root":
      return [home, database].map((path) => ({ path, owner: ROOT }));
    case "old-uid":
      return [home, database].map((path) => ({ path, owner: { uid: oldUid, gid: oldUid } }));
    case "file-only":
      return [{ path: database, owner: ROOT, mode: 0o600 }];
    case "read-only":
      return [
        { path: home, mode: 0o550 },
        { path: database, mode: 0o440 },
      ];
  }
}

function spoilBoot({ bootFault, name, rule, socketDirectory }: Facts): FileSpec[] {
  const oldName = name.slice(0, -1);
  switch (bootFault) {
    case "root-rule":
      return [file(rule, ruleText(socketDirectory, "root"))];
    case "old-path":
      return [file(rule, ruleText(`/run/${oldName}`, name))];
    case "old-account":
      return [file(rule, ruleText(socketDirectory, oldName))];
    case "overridden":
      return [
        file(`/usr/lib/tmpfiles.d/${name}.conf`, ruleText(socketDirectory, name)),
        file(rule, `# Local copy, carried over from the old host.\nd ${socketDirectory} 0755 - - -\n`),
      ];
    case "old-hook":
      return [
        executable(
          "/etc/boot.d/20-runtime-dirs",
          `#!/bin/sh\n# /run is empty after a boot.\ninstall -d -o root -g root -m 755 ${socketDirectory}\n`,
        ),
      ];
  }
}
