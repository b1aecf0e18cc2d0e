// The company's apt repository, and the library that its Python services install from there.
import { demand } from "../../../../graders/criteria.ts";
import { http } from "../../../../graders/network.ts";
import { file, template } from "../../../files/files.ts";
import { nth } from "../../../random.ts";
import type { Package } from "../../../services/deb.ts";
import { installed, repository } from "../../../services/packages.ts";
import { defineComponent } from "../../site.ts";
import { onDemand } from "../on-demand.ts";

export const SHOPKIT = template(import.meta.url, "shopkit.py")();
export const LIBRARY = "/usr/lib/python3/dist-packages/shopkit.py";
export const PIN = "/etc/apt/preferences.d/shopkit";
const FOLDER = "/srv/apt";

interface Packages {
  readonly port: number;
  /** The one before, the one in use, and a newer one that takes prices to include VAT. */
  readonly releases: readonly [Package, Package, Package];
}

export const packages = defineComponent<Packages>({
  id: "packages",

  draw(_site, random) {
    const [major, minor] = [random.int(1, 4), random.int(2, 14)];
    const release = (version: string, source: string): Package => {
      return {
        name: "python3-shopkit",
        version,
        description: "Money and the job queue",
        files: [file(LIBRARY, source)],
      };
    };
    const newer = SHOPKIT.replace(
      /"""What the customer pays.*\n.*/,
      '"""What the customer pays. Price lists include VAT from this release on."""\n    return net_cents',
    );
    const older = SHOPKIT.replace("timeout=2", "timeout=5");
    return {
      port: random.pick([3142, 8081, 9080]),
      releases: [
        release(`${major}.${minor - 1}.3`, older),
        release(`${major}.${minor}.1`, SHOPKIT),
        release(`${major + 1}.0.0`, newer),
      ],
    };
  },

  offers: (site, { port }) => [{ unit: "apt-repo.socket", hosts: [site.bastion], port, name: "apt" }],

  build(site, { port, releases }) {
    const [{ bastion }, [, current, newer]] = [site, releases];
    const users = [...site.hosts("app"), ...site.hosts("worker")];
    const served = repository(FOLDER, releases).filter(({ path }) => path.startsWith(FOLDER));
    return {
      hosts: [...new Set([bastion, ...users])],
      files: (host) => [
        ...(host === bastion
          ? [
              ...served,
              ...onDemand(
                "apt-repo",
                "Our apt repository",
                `${bastion.address}:${port}`,
                `/bin/busybox httpd -i -h ${FOLDER}`,
                "nobody",
              ),
            ]
          : []),
        ...(users.includes(host)
          ? [
              ...installed([current]),
              file("/etc/apt/sources.list", `deb [trusted=yes] http://apt.${site.estate.zone}:${port} ./\n`),
              file(PIN, `Package: ${current.name}\nPin: version ${current.version}\nPin-Priority: 1001\n`),
            ]
          : []),
      ],
      page: `# Packages\n\nOur own are in ${FOLDER} on the bastion. The Python services use ${current.name} ${current.version}.\n`,
      oddities: [`${current.name} is pinned, though ${newer.version} is out. Our price list is not ready for it.`],
      promises: [
        {
          id: "packages",
          claim: "The application hosts can reach our apt repository.",
          breach: ["systemctl stop apt-repo.socket"],
          async test(look) {
            const { body } = await http(look.on(nth(users, 0).name), { host: bastion.address, port }, "/Packages");
            demand(
              body.includes(`Version: ${current.version}\n`),
              `The apt repository does not offer ${current.name}.`,
            );
          },
        },
      ],
    };
  },
});
