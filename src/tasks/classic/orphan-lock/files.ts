import { executable, type FileSpec, file, service, template } from "../../kit.ts";
import { ledgerFiles } from "../ledger/ledger.ts";
import type { Facts } from "./facts.ts";
import type { Job } from "./jobs.ts";

const runbook = template(import.meta.url, "runbook.txt");

export function healthy(facts: Facts): FileSpec[] {
  const { name, keeps, log, program, config, database, port, pidFile, bystander } = facts;
  return [
    ...ledgerFiles(facts, { listen: port, pidfile: pidFile }),
    ...service({ name, account: name, program: `${program} --config ${config}` }),
    file(facts.runbook, runbook({ name, keeps, log, program, config, database, port })),
    executable(bystander.hook, `#!/bin/sh\n# ${bystander.purpose}.\nexec ${bystander.command}\n`),
    ...facts.jobs.map((job) => hookOf(job, database, { leaks: false })),
  ];
}

export function poison({ jobs, database }: Facts): FileSpec[] {
  return jobs.map((job) => hookOf(job, database, { leaks: true }));
}

/** A lock belongs to the open file, so a helper that inherits the descriptor keeps it after the script has ended. */
function hookOf(job: Job, database: string, { leaks }: { leaks: boolean }): FileSpec {
  const { shape, fd, read, start } = job;
  const locked = [
    `flock -sn ${fd} || { echo "$0: the database is in use" >&2; exit 1; }`,
    read,
    ...(leaks ? [] : [`flock -u ${fd}`]),
    start,
  ];
  const lines = {
    descriptor: [`exec ${fd}<${database}`, ...locked],
    subshell: ["(", ...locked.map((line) => `  ${line}`), `) ${fd}<${database}`],
    wrapper: [`[ "$1" = locked ] || exec flock ${leaks ? "-sn" : "-osn"} ${database} "$0" locked`, read, start],
  }[shape];
  return executable(job.hook, `#!/bin/sh\n# ${job.purpose}\n${lines.join("\n")}\n`);
}
