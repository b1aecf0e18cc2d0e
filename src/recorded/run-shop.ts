// Runs a schedule in a machine, and hands over each record as it comes.
import { readdirSync, readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import type { Entry } from "../sandbox/files.ts";
import type { Machine } from "../sandbox/machine.ts";
import type { Schedule } from "./plan/schedule.ts";
import { SOURCES } from "./plan/sources.ts";
import { ROLES } from "./services.ts";

type Timed<Type, Fields extends string> = { readonly type: Type; readonly at_us: number } & Record<Fields, string>;

export interface HarmRecord
  extends Timed<"harm", "trace_id" | "customer" | "page" | "symptom" | "signal" | "expected" | "signature"> {
  /** The choices that the request made, such as `coupon=hello3`. */
  readonly options: string[];
  /** The services that a failure went through. */
  readonly failing: string[];
  readonly callers: Record<string, string>;
  readonly is_located: boolean;
}

export type ShopRecord =
  | { readonly type: "span" | "log"; readonly row: (string | number | null)[] }
  | HarmRecord
  | (Timed<"commit", "hash" | "diff"> & { readonly files: Record<string, string> })
  | Timed<"release", "service" | "hash">
  | (Timed<"step", never> & { readonly index: number });

/** Only that image has PHP and Prometheus. Its systemd is never started. */
export const SHOP_MACHINE = {
  hostname: "shop",
  init: "systemd",
  resources: { memoryMegabytes: 1536, diskMegabytes: 512 },
} as const;

const HOME = "/opt/conductor";
const CONDUCTOR = new URL("conductor/", import.meta.url);
const SILENCE_MS = 180_000;

export async function* runShop(machine: Machine, schedule: Schedule): AsyncGenerator<ShopRecord> {
  await startShop(machine, schedule);
  const stream = await machine.connect({ path: "/run/records" });
  const silence = setTimeout(() => stream.destroy(new Error("The shop fell silent.")), SILENCE_MS * machine.slowness);
  try {
    for await (const line of createInterface({ input: stream })) {
      silence.refresh();
      const record: ShopRecord | { type: "done" } | { type: "failed" } = JSON.parse(line);
      if (record.type === "done") return;
      if (record.type === "failed") break;
      yield record;
    }
  } finally {
    clearTimeout(silence);
    stream.destroy();
  }
  const log = await machine.files.text("/var/log/conductor.log");
  throw new Error(`The shop stopped early. The end of its log:\n${log?.slice(-1500)}`);
}

async function startShop(machine: Machine, { faults: _faults, shop, ...schedule }: Schedule): Promise<void> {
  const plan = {
    ...schedule,
    front: shop.names.storefront,
    languages: Object.fromEntries(ROLES.map((role) => [shop.names[role], shop.languages[role]])),
    sources: Object.fromEntries(SOURCES.map(({ fact, holder, copies }) => [fact, { holder, copies }])),
    skews: shop.skews,
  };
  const file = (name: string, content: string): Entry => ({ kind: "file", path: `${HOME}/${name}`, content });
  const programs = readdirSync(CONDUCTOR).filter((name) => /\.(?:py|conf)$/.test(name));
  await machine.install([
    { kind: "directory", path: HOME },
    ...programs.map((name) => file(name, readFileSync(new URL(name, CONDUCTOR), "utf8"))),
    file("plan.json", JSON.stringify(plan)),
  ]);
  const argv = ["python3", `${HOME}/conductor.py`, `${HOME}/plan.json`];
  const { exitCode, stderr } = await machine.run(argv, { timeoutMs: SILENCE_MS });
  if (exitCode !== 0) throw new Error(`The shop did not start: ${stderr}`);
}
