// What haproxy makes of its servers' health, read from its socket and tried by making them unwell.
import { linesOf } from "../../graders/bounded.ts";
import { demand } from "../../graders/criteria.ts";
import { exchange } from "../../graders/network.ts";
import { until } from "../../graders/until.ts";
import type { Probes } from "../../sandbox/machine.ts";
import { executable } from "../files/files.ts";
import { HAPROXY_SOCKET } from "./haproxy.ts";

export interface PoolMember {
  readonly name: string;
  /** Where haproxy sends its traffic. */
  readonly port: number;
  /** While this file exists, it says that it is unwell. */
  readonly flag: string;
}

/** The program `pool-status`. */
export const POOL_STATUS = executable(
  "/usr/local/bin/pool-status",
  `#!/bin/sh
# Each server as haproxy sees it. The dashboard shows this.
echo 'show stat -1 4 -1' | nc -UN ${HAPROXY_SOCKET} | awk -F, 'NR > 1 && NF { print $2, $18, $37, $38 }'
`,
);

/** A check that was under way when a server recovered may still fail. */
const MOST_FAILED_CHECKS = 2;
/** Of some two hundred, the last that is read here is the 74th. */
const MOST_COLUMNS = 128;

interface Row {
  readonly member: PoolMember;
  readonly id: string;
  /** "UP", or "UP 1/2" on its way down, and the like. */
  readonly status: string;
  /** How the last check ended, such as L7OK. */
  readonly check: string;
  /** The HTTP status that it got. */
  readonly code: number;
}

const command = (probes: Probes, line: string): Promise<string> =>
  exchange(probes, { path: HAPROXY_SOCKET }, `${line}\n`);

/** Each server's row, as a function from a column's name to its cell. */
async function tableOf(probes: Probes): Promise<((column: string) => string)[]> {
  const lines = linesOf(await command(probes, "show stat -1 4 -1"), "haproxy's table");
  const [columns = [], ...table] = lines.map((line) => line.split(",", MOST_COLUMNS));
  return table.map((cells) => (column) => cells[columns.indexOf(column)] ?? "");
}

/** For an incident's `warmUp`. haproxy starts with every server up, and its first check may come before one listens. */
export async function awaitFirstChecks(probes: Probes): Promise<void> {
  await until(probes, "checking each server once", async () =>
    (await tableOf(probes)).every((cell) => {
      const [status, check] = [cell("status"), cell("check_status")];
      return !/INI|L4CON/.test(check) && status.startsWith("UP") === check.includes("OK");
    }),
  );
}

async function rowsOf(probes: Probes, members: readonly PoolMember[]): Promise<Row[]> {
  const table = await tableOf(probes);
  return members.flatMap((member) => {
    const own = table.filter((cell) => cell("addr").endsWith(`:${member.port}`));
    demand(own.length > 0, `${member.name} is not in the pool.`);
    return own.map((cell) => {
      const [status, check] = [cell("status"), cell("check_status").replace("* ", "")];
      demand(/^(UP|DOWN)/.test(status), `${member.name} is unchecked, or has been taken out by hand.`);
      demand(check !== "L4OK", `The check of ${member.name} only connects.`);
      const id = `${cell("# pxname")}/${cell("svname")}`;
      return { member, id, status, check, code: Number(cell("check_code")) };
    });
  });
}

const isPassing = ({ status, check }: Row): boolean => status.startsWith("UP") && check.startsWith("L7OK");

/**
 * These members pass their checks. A failure that haproxy shows may be from before a repair or from the boot, so the
 * member is marked up again, and only failures after that count. Its services must be listening.
 */
export async function demandInRotation(probes: Probes, members: readonly PoolMember[]): Promise<void> {
  const revivals = new Map<string, number>();
  await until(probes, "passing the health checks", async () => {
    const rows = await rowsOf(probes, members);
    for (const { id, status, check } of rows) {
      if (status === "UP" || !/^(L4CON|L7STS|L7RSP)$/.test(check)) continue;
      const failed = revivals.get(id) ?? 0;
      // haproxy staggers its checks, so which member fails first is chance, and a complaint must repeat.
      demand(failed < MOST_FAILED_CHECKS, "A server that is well fails its health check.");
      revivals.set(id, failed + 1);
      await command(probes, `set server ${id} health up`);
    }
    return rows.every(isPassing);
  });
}

/**
 * Makes each member unwell in turn. It must leave the rotation, and the one before it must come back unaided.
 * `whileOut` then sees where the traffic goes. The members must be in rotation, and are so again afterwards.
 */
export async function demandEjections(
  probes: Probes,
  members: readonly PoolMember[],
  whileOut: (member: PoolMember) => Promise<void>,
): Promise<void> {
  for (const member of members) {
    await whileUnwell(probes, member, async () => {
      await until(probes, `taking ${member.name} out, and no other`, async () =>
        (await rowsOf(probes, members)).every((row) => {
          demand(!isPassing(row) || row.code < 500 || !row.code, "The health check passes on an error.");
          return row.member === member ? row.status.startsWith("DOWN") : isPassing(row);
        }),
      );
      await whileOut(member);
    });
  }
  await demandInRotation(probes, members);
}

export async function whileUnwell(probes: Probes, { flag }: PoolMember, test: () => Promise<void>): Promise<void> {
  await probes.install([{ kind: "file", path: flag, content: "", mode: 0o644 }]);
  try {
    await test();
  } finally {
    await probes.install([{ kind: "absent", path: flag }]);
  }
}
