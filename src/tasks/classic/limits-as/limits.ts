import { type Account, challenge, type Look, linesInForce, readMany } from "../../kit.ts";
import { LIMITS_DIRECTORY, LIMITS_FILE } from "./facts.ts";

const ROWS = { as: "Max address space", data: "Max data size", nproc: "Max processes" };

/** Sizes are in bytes. */
export interface Limits extends Record<keyof typeof ROWS, { readonly soft: number; readonly hard: number }> {
  readonly umask: number;
}

/** The kernel's word on a process left behind by a real login. Undefined if the account cannot log in as itself. */
export async function limitsAtLogin(look: Look, { name, uid }: Account): Promise<Limits | undefined> {
  const word = challenge();
  const { stdout } = await look.subject(["/bin/su", "-", name, "-c", `/bin/sleep 60 & echo ${word} $!`]);
  const pid = Number(new RegExp(`${word} (\\d{1,7})\n`).exec(stdout)?.[1]);
  if (!(await look.processes()).some((process) => process.pid === pid && process.uid === uid)) return undefined;
  const [table, status] = await Promise.all([look.proc.text(`${pid}/limits`), look.proc.text(`${pid}/status`)]);
  await look.signal(pid, "SIGKILL");
  const umask = status?.match(/\nUmask:\t(\d+)/)?.[1];
  if (!table || !umask) return undefined;
  const row = (title: string) => {
    const [soft, hard] = table.split(title)[1]?.trim().split(/\s+/, 2) ?? [];
    return { soft: amountOf(soft), hard: amountOf(hard) };
  };
  return { as: row(ROWS.as), data: row(ROWS.data), nproc: row(ROWS.nproc), umask: Number.parseInt(umask, 8) };
}

/**
 * The hard limit that pam_limits would give the account, in the unit of its files. A line for the user beats one for
 * a group, which beats one for everybody; among equals the last wins. In doubt there is none, and a login decides.
 */
export async function configuredHardLimit(look: Look, user: string, item: string): Promise<number> {
  const dropIns = ((await look.files.list(LIMITS_DIRECTORY)) ?? []).filter((name) => /^[^.].*\.conf$/.test(name));
  const paths = [LIMITS_FILE, ...dropIns.map((name) => `${LIMITS_DIRECTORY}/${name}`)];
  const [groups, all] = await Promise.all([groupsOf(look, user), lines(look, paths)]);
  const rules = all
    .filter((line) => line.toLowerCase().includes(item))
    .map((line) => line.split(/\s+/, 4))
    .filter(([, type = "", name = ""]) => ["hard", "-"].includes(type.toLowerCase()) && name.toLowerCase() === item);
  const isByIdRange = rules.some(([domain]) => domain?.includes(":"));
  const ranks = [["*"], groups.map((group) => `@${group}`), [user]].map((domains) => new Set(domains));
  const winner = ranks.flatMap((domains) => rules.filter(([domain = ""]) => domains.has(domain))).at(-1);
  return isByIdRange ? Number.POSITIVE_INFINITY : amountOf(winner?.[3]);
}

/** The group named after the user, and those that list it. */
export async function groupsOf(look: Look, user: string): Promise<string[]> {
  const rows = (await lines(look, ["/etc/group"])).filter((line) => line.includes(user)).map((line) => line.split(":"));
  return [user, ...rows.filter((row) => row[3]?.split(",").includes(user)).map(([name = ""]) => name)];
}

/** Without comments or indentation. */
export async function lines(look: Look, paths: readonly string[]): Promise<string[]> {
  const text = (await readMany(look, `${paths[0]} and its like`, paths)).map((found) => found.text).join("\n");
  return linesInForce(text.replace(/#[^\n]*/g, ""));
}

function amountOf(text = ""): number {
  return /^\d/.test(text) ? Number.parseInt(text, 10) : Number.POSITIVE_INFINITY;
}
