import * as kit from "../../kit.ts";
import { executable, file, type packages } from "../../kit.ts";

const postinst = kit.template(import.meta.url, "postinst.sh");

export type Facts = ReturnType<typeof factsOf>;

export function factsOf(random: kit.Random) {
  const hostname = kit.hostname(random, ["stock", "store", "yard"]);
  const name = random.pick(["partfinder", "binmap", "stockbook"]);
  const tool = random.pick(["csvindex", "rowtools", "flatkit"]);
  const place = random.pick(["/srv/apt", "/srv/debs", "/var/local/repo"]);
  const site = random.pick(["leeds", "porto", "malmo", "graz"]);
  const [disk, oldDisk] = random.sample(["/srv/pool1", "/srv/pool2", "/srv/array", "/srv/bulk"], 2);
  const [program, indexer, settings] = [`/opt/${name}/bin/${name}`, `/opt/${tool}/bin/${tool}`, `/etc/${name}`];
  const [config, data] = [`${settings}/${name}.conf`, `/var/lib/${name}`];
  const rows = [1, 2, 3, 4, 5, 6].map((shelf) => `P${random.hex(5)},shelf ${shelf}\n`);

  const version = () => `${random.int(2, 5)}.${random.int(0, 9)}.${random.int(0, 9)}`;
  const script = (name: string, description: string, body: string): packages.Package => {
    const files = [
      executable(`/opt/${name}/bin/${name}`, `#!/bin/sh\n${body}\n`),
      file(`/opt/${name}/README`, `${description}\n`),
    ];
    return { name, version: version(), description, files };
  };
  const lookUp = script(name, "finds parts", `. ${config}\ngrep "^$SITE,$1," ${data}/index`);
  const app: packages.Package = {
    ...lookUp,
    files: [...lookUp.files, file(config, "SITE=example\n")],
    postinst: postinst({ name, config, data, indexer }),
  };
  const helper = script(tool, "indexes CSV files", 'sort | sed "s/^/$1,/"');
  const labels = script(random.pick(["labelprint", "tagmaker"]), "prints labels", 'echo "[ $* ]"');
  const wanted = script(
    random.pick(["stocktake", "recount", "picklist"]),
    "counts stock",
    `wc -l <${data}/records.csv`,
  );
  return {
    ...{ hostname, name, place, site, program, settings, config, data, rows, app, helper, labels, wanted },
    key: kit.nth(rows, 0).slice(0, 6),
    home: `${disk}/${name}`,
    oldHome: `${oldDisk}/${name}`,
    published: [app, helper, labels, wanted],
    snapshot: "/usr/local/sbin/snapshot-settings",
    hook: `/etc/apt/apt.conf.d/${random.int(10, 60)}snapshot`,
    store: `/var/backups/${name}`,
    serial: random.int(21, 88),
    /** A permission that is registered with dpkg, and is wanted. */
    override: `root staff 755 ${kit.nth(labels.files, 0).path}\n`,
  };
}
