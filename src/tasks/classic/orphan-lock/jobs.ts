import { createHash } from "node:crypto";
import { accepts, challenge, http, type Look, type Random, until } from "../../kit.ts";
import type { Ledger } from "../ledger/ledger.ts";

/** Only a job whose helper is missing waits this out. A helper that became a service can take a second to start. */
const HELPER_PATIENCE_MS = 3000;

/** What a boot job does: it reads the database under a lock, and then leaves a helper running. */
interface Work {
  readonly id: string;
  readonly purpose: string;
  /** Writes `output`, which is in /run and so shows that the job ran at this boot. */
  readonly read: string;
  readonly output: string;
  expected(entries: string): string;
  /** The name of the helper's process, and the command that leaves it running. */
  readonly helper: string;
  readonly start: string;
  /** Rejects unless the helper does its work. */
  awaitHelper(look: Look): Promise<unknown>;
}

export interface Job extends Work {
  readonly hook: string;
  /** How the script takes its lock: on a descriptor, on a subshell's descriptor, or by running itself under flock. */
  readonly shape: "descriptor" | "subshell" | "wrapper";
  readonly fd: number;
}

export function drawJobs(random: Random, ledger: Ledger): Job[] {
  const works = [
    exportWork(ledger, random.int(8000, 8499)),
    auditWork(ledger),
    intakeWork(ledger, random.int(8500, 8999)),
  ];
  return random.sample(works, 2).map((work) => ({
    ...work,
    hook: `/etc/boot.d/${random.int(10, 90)}-${work.id}`,
    shape: random.pick(["descriptor", "subshell", "wrapper"]),
    fd: random.int(4, 9),
  }));
}

const patiently = <T>(look: Look, helper: string, find: () => Promise<T | false | undefined>): Promise<T> =>
  until(look, `waiting for ${helper}`, find, HELPER_PATIENCE_MS);

function exportWork({ database }: Ledger, port: number): Work {
  const output = "/run/export/opening.txt";
  return {
    id: "export",
    purpose: "Publishes the entries as of this boot, for the reporting job to fetch.",
    read: `mkdir -p /run/export && cat ${database} >${output}`,
    output,
    expected: (entries) => entries,
    helper: "busybox",
    start: `busybox httpd -p 127.0.0.1:${port} -h /run/export`,
    awaitHelper: (look) =>
      patiently(look, "the export's web server", async () => {
        if (!(await accepts(look, { port }))) return false;
        return (await http(look, { port }, "/opening.txt")).body === (await look.files.text(output, 8 << 20));
      }),
  };
}

function auditWork({ database }: Ledger): Work {
  const [output, outbox] = ["/run/audit-events", "/var/spool/audit-outbox"];
  return {
    id: "audit",
    purpose: "Notes the database's checksum, and passes this and later audit events to the auditors' outbox.",
    read: `sha256sum ${database} >>${output}`,
    output,
    expected: (entries) => createHash("sha256").update(entries).digest("hex"),
    helper: "tail",
    start: `tail -n +1 -F ${output} >>${outbox} &`,
    async awaitHelper(look) {
      const event = challenge();
      await look.install([{ kind: "append", path: output, content: `${event}\n` }]);
      await patiently(look, "the audit forwarder", async () => (await look.files.text(outbox))?.includes(event));
    },
  };
}

function intakeWork({ database }: Ledger, port: number): Work {
  const [output, queue] = ["/run/intake-offset", "/var/spool/intake-queue"];
  return {
    id: "intake",
    purpose: "Notes how many entries there are so far, and queues the corrections that the branches send.",
    read: `wc -l <${database} >${output}`,
    output,
    expected: (entries) => `${entries.split("\n").length - 1}\n`,
    helper: "nc",
    start: `nc -dlk 127.0.0.1 ${port} >>${queue} &`,
    async awaitHelper(look) {
      const correction = challenge();
      await patiently(look, "the intake listener", () => accepts(look, { port }));
      const connection = await look.connect({ port });
      try {
        connection.write(`${correction}\n`);
        await patiently(look, "the intake queue", async () => (await look.files.text(queue))?.includes(correction));
      } finally {
        connection.destroy();
      }
    },
  };
}
