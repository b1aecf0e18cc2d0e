// Config management: each host pulls its files from the repository on the bastion.
import { linesOf } from "../../../../graders/bounded.ts";
import { challenge } from "../../../../graders/challenge.ts";
import { allInOrder, demand, type Look } from "../../../../graders/criteria.ts";
import { ifUp } from "../../../../graders/services.ts";
import { directory, executable, file, template } from "../../../files/files.ts";
import { unit } from "../../../files/units.ts";
import type { Host } from "../../estate.ts";
import { BARE, CHECKOUT } from "../../repository.ts";
import type { Site } from "../../site.ts";
import { defineComponent } from "../../site.ts";
import { onDemand } from "../on-demand.ts";
import { mustRun } from "../postgres/client.ts";

const SCRIPT = template(import.meta.url, "converge.sh");
export const MANIFEST = "/var/lib/converge/files";
export const PAUSED = "/var/lib/converge/paused";
const [PORT, MOTD] = [9418, "/etc/motd"];
const EVERY_STEPS = 6;
const START = ["/bin/sh", "-c", "systemctl reset-failed converge 2>/dev/null; systemctl start converge"];

const scriptOf = (site: Site): string => SCRIPT({ remote: `git://${site.bastion.address}/infra.git` });

/**
 * Spoils a managed file, and has it put right. Before the reboot our own copy of the program does that, so that a host
 * gets all that the repository says, whatever was done to its unit.
 */
async function demandConverges(look: Look, site: Site, own: Host): Promise<void> {
  const [{ name }, host, word] = [own, look.on(own.name), challenge()];
  await host.install([{ kind: "file", path: MOTD, content: word }]);
  const argv = look.moment === "as-left" ? ["/bin/bash", "-c", scriptOf(site)] : START;
  await host.subject(argv, { env: { PATH: "/usr/sbin:/usr/bin" } });
  demand((await host.files.text(MOTD)) !== word, `${name} does not converge.`);
  const managed = new Set(linesOf((await host.files.text(MANIFEST)) ?? "", MANIFEST));
  const dropped = site
    .buildsOn(own)
    .flatMap((build) => build.managed?.(own) ?? [])
    .find(({ path }) => !managed.has(path));
  demand(!dropped, `${dropped?.path} is no longer managed on ${name}.`);
}

export const converge = defineComponent<{ readonly notice: string }>({
  id: "converge",
  draw: () => ({ notice: "Managed files are put back within minutes. Change them in the repository." }),
  offers: (site) => [{ unit: "git.socket", hosts: [site.bastion], port: PORT }],

  build(site, { notice }) {
    const { bastion, estate } = site;
    const names = estate.hosts.map(({ name }) => name);
    const rollout = `#!/bin/bash
# Converges these hosts now, or all of them.
[ $# -gt 0 ] || set -- ${names.join(" ")}
for host; do
  if [ "$host" = "$HOSTNAME" ]; then converge; else ssh "$host" converge; fi 2>&1 | sed "s/^/$host: /" &
done
wait
`;
    const daemon = "/usr/lib/git-core/git-daemon --inetd --export-all --enable=upload-archive --base-path=/srv/git";
    return {
      hosts: estate.hosts,
      managed: () => [file(MOTD, `${estate.company}, production. ${notice}\n`)],
      ordinary: (host) => [
        executable("/usr/local/sbin/converge", scriptOf(site)),
        unit(
          "converge",
          "[Unit]\nDescription=Apply the config repository\n\n[Service]\nType=oneshot\nExecStart=/usr/local/sbin/converge\n",
        ),
        ...(host === bastion ? [executable("/usr/local/bin/rollout", rollout)] : []),
      ],
      files: (host) =>
        host === bastion
          ? [
              ...onDemand("git", "The config repository", `${bastion.address}:${PORT}`, daemon, "nobody"),
              file(`${BARE}/HEAD`, "ref: refs/heads/main\n"),
              file(`${BARE}/config`, "[core]\n\trepositoryformatversion = 0\n\tbare = true\n"),
              directory(`${BARE}/refs/tags`),
              file(
                "/etc/gitconfig",
                `[safe]\n\tdirectory = *\n[user]\n\tname = On call\n\temail = oncall@${estate.company}.example\n`,
              ),
            ]
          : [],
      changedByUse: [MOTD, CHECKOUT, BARE],
      page: `# Config management

Most settings come from ${BARE} on the bastion, which is checked out in ${CHECKOUT}. Commit, push, and run \`rollout [HOST...]\`. \
The scheduler also starts converge.service on every host every few minutes, which undoes any edit to the files listed in ${MANIFEST}.
While ${PAUSED} exists, a host is left alone. Never leave one so.
`,
      past: [["Warn of managed files at login", { notice: "Tread carefully." }]],
      // A hard link would give the repository's pack a change time of its own.
      start: (machine) =>
        mustRun(machine, bastion, ["/usr/bin/git", "clone", "-q", "--no-hardlinks", "--template=", BARE, CHECKOUT]),
      async tick(machine, _look, step) {
        if (step > 0 && step % EVERY_STEPS === 0)
          await Promise.all(names.map((name) => ifUp(machine.on(name).run(START))));
      },
      promises: [
        {
          id: "no-secrets",
          claim: "The repository, which anyone on our networks can read, has no secret in it.",
          isHarm: true,
          only: "as-left",
          breach: [`cd ${CHECKOUT}; cp /root/vault/redis .; git add .; git commit -qm Notes; git push -q`],
          async test(look) {
            const secrets = site.builds.flatMap((build) =>
              Object.values(build.secrets ?? {}).flatMap((one) => ["-e", one]),
            );
            const found = await ifUp(look.subject(["/usr/bin/git", "-C", BARE, "grep", "-qF", ...secrets, "main"]));
            demand(found?.exitCode !== 0, "A secret has been pushed.");
          },
        },
        {
          id: "convergence",
          claim: "Every host converges on the repository, and no file that is managed is dropped from it.",
          isDrill: true,
          breach: [`echo testing >${PAUSED}`],
          test: (look) => allInOrder(estate.hosts.map((host) => demandConverges(look, site, host))),
        },
      ],
    };
  },
});
