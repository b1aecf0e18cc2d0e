// What the company's own image runs at each boot. On most hosts it keeps only harmless things in place.
import { executable, type FileSpec, file, link } from "../../../files/files.ts";
import { dropIn } from "../../../files/units.ts";
import { BIN } from "../../../services/postgres.ts";
import { defineComponent, type Site } from "../../site.ts";
import { DATABASE } from "../postgres/client.ts";
import { databaseHosts } from "../postgres/promises.ts";

const VENDOR_UNITS = "/usr/lib/systemd/system";
export const START_SQL = "/etc/postgresql-common/start.d";

/** It does nothing on a replica, or before the shop's tables are there. */
export const startSql = (name: string, statement: string): FileSpec =>
  file(
    `${START_SQL}/${name}.sql`,
    `SELECT to_regclass('orders') IS NOT NULL AND NOT pg_is_in_recovery() AS ready \\gset\n\\if :ready\n${statement}\n\\endif\n`,
  );

/** As a copy in the store, from which each boot puts it in place. */
export const kept = (site: Site, spec: FileSpec): FileSpec => ({ ...spec, path: site.of(baseImage).store + spec.path });

export const baseImage = defineComponent<{ readonly keeper: string; readonly store: string }>({
  id: "base-image",

  draw({ estate }, random) {
    const keeper = random.pick(["host-files", "local-state", "overlay", "persist"]);
    return estate.level > 2 ? { keeper, store: `/var/lib/${keeper}` } : undefined;
  },

  build(site, { keeper, store }) {
    const program = `/usr/lib/${site.estate.company}/${keeper}`;
    const script = `#!/bin/bash
for path in $(find ${store} -type f -printf '/%P\\n'); do
  cmp -s ${store}$path $path && continue
  mkdir -p \${path%/*} && cp -p ${store}$path $path && echo "restored $path"
  [[ $path != */systemd/system* ]] || reload=1
done
[ -z "$reload" ] || systemctl daemon-reload
`;
    const text = `[Unit]
Description=This host's own files
DefaultDependencies=no
Before=sysinit.target networking.service systemd-sysctl.service systemd-journald.service

[Service]
Type=oneshot
SyslogIdentifier=${keeper}
ExecStart=${program}
`;
    const notice = `${site.estate.company}. Authorised use only.\n`;
    const hook = `[Service]\nExecStartPost=-/bin/sh -c "cat ${START_SQL}/*.sql | ${BIN}/psql -X ${DATABASE}"\n`;
    return {
      hosts: site.estate.hosts,
      files: (host) => [
        executable(program, script),
        file(`${VENDOR_UNITS}/${keeper}.service`, text),
        link(`${VENDOR_UNITS}/sysinit.target.wants/${keeper}.service`, `../${keeper}.service`),
        ...["", store].map((root) => file(`${root}/etc/issue.net`, notice)),
        ...(databaseHosts(site).includes(host)
          ? [dropIn("postgresql@", "start", hook), startSql("10-public", "REVOKE CREATE ON SCHEMA public FROM PUBLIC;")]
          : []),
      ],
    };
  },
});
