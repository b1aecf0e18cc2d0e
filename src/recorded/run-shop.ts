// Runs a schedule in a machine, and hands over each record as it comes.
import { createInterface } from "node:readline";
import type { Entry } from "../sandbox/files.ts";
import type { Machine, Sandbox } from "../sandbox/machine.ts";
import type { Schedule } from "./schedule.ts";
import { LIBRARY, portsOf, shopFile } from "./services.ts";

export interface SpanRecord {
  readonly type: "span";
  readonly trace_id: string;
  readonly span_id: string;
  readonly parent_span_id: string | null;
  readonly service: string;
  readonly version: string;
  readonly name: string;
  readonly kind: string;
  readonly start_us: number;
  readonly end_us: number;
  readonly error: string | null;
  readonly attributes: Readonly<Record<string, unknown>>;
}

type Timed<Type, Fields extends string> = { readonly type: Type; readonly at_us: number } & Record<Fields, string>;

export type HarmRecord = Timed<"harm", "trace_id" | "customer" | "page" | "symptom" | "seen" | "expected">;

export type ShopRecord =
  | SpanRecord
  | HarmRecord
  | Timed<"log", "service" | "version" | "severity" | "body" | "trace_id">
  | Timed<"commit", "hash" | "diff">
  | Timed<"release", "service" | "hash">
  | (Timed<"step", never> & { readonly index: number });

const HOME = "/opt/conductor";
const PROGRAMS = [...LIBRARY, "conductor.py", "operations.py", "shoppers.py"];
const RESOURCES = { memoryMegabytes: 768, diskMegabytes: 256 };
const SILENCE_MS = 180_000;

// The proxy has no shop clock, so its log takes the time from the answer.
const proxyConfig = (port: number, upstream: number): string => `daemon off;
master_process off;
pid /run/nginx.pid;
error_log stderr;
events {}
http {
    log_format record escape=json '{"type": "log", "at_us": $upstream_http_x_served_at, "service": "proxy", '
        '"version": null, "severity": "INFO", "trace_id": "$http_x_trace_id", '
        '"body": "$http_x_forwarded_for $request_method $uri $status $body_bytes_sent"}';
    access_log /run/collector record;
    keepalive_requests 100000000;
    keepalive_timeout 1d;
    proxy_read_timeout 1d;
    upstream shop { server 127.0.0.1:${upstream}; keepalive 1; keepalive_timeout 1d; }
    server {
        listen 127.0.0.1:${port};
        location / { proxy_pass http://shop; proxy_http_version 1.1; proxy_set_header Connection ""; }
    }
}
`;

export async function* runShop(sandbox: Sandbox, schedule: Schedule): AsyncGenerator<ShopRecord> {
  const machine = await sandbox.create({ hostname: "shop", resources: RESOURCES });
  try {
    await startShop(machine, schedule);
    const stream = await machine.connect({ path: "/run/records" });
    const silence = setTimeout(() => stream.destroy(new Error("The shop fell silent.")), SILENCE_MS * sandbox.slowness);
    try {
      let hasBegun = false;
      for await (const line of createInterface({ input: stream })) {
        silence.refresh();
        const record: ShopRecord | { type: "begun" } | { type: "done" } | { type: "failed" } = JSON.parse(line);
        if (record.type === "done") return;
        if (record.type === "failed") break;
        if (record.type === "begun") hasBegun = true;
        else if (record.type === "commit") yield { ...record, diff: await diffOf(machine, record.hash) };
        else if (hasBegun) yield record;
      }
    } finally {
      clearTimeout(silence);
      stream.destroy();
    }
    const log = await machine.files.text("/var/log/conductor.log");
    throw new Error(`The shop stopped early. The end of its log:\n${log?.slice(-1500)}`);
  } finally {
    await machine.destroy();
  }
}

async function diffOf({ files }: Machine, hash: string): Promise<string> {
  const diff = await files.text(`/srv/commits/${hash}.diff`);
  if (!diff) throw new Error(`The commit ${hash} has no diff.`);
  return diff;
}

async function startShop(machine: Machine, { faults: _faults, names, ...plan }: Schedule): Promise<void> {
  const ports = portsOf(names);
  const file = (path: string, content: string): Entry => ({ kind: "file", path, content });
  await machine.install([
    ...[HOME, "/etc/shop"].map((path): Entry => ({ kind: "directory", path })),
    ...PROGRAMS.map((name) => file(`${HOME}/${name}`, shopFile(name))),
    file(`${HOME}/plan.json`, JSON.stringify(plan)),
    file("/etc/shop/hba.conf", "host all all 127.0.0.1/32 trust\n"),
    file("/etc/shop/nginx.conf", proxyConfig(ports.proxy ?? 0, ports[names.storefront] ?? 0)),
  ]);
  const { exitCode, stderr } = await machine.run(["python3", `${HOME}/conductor.py`, `${HOME}/plan.json`], {
    env: { SERVICE_PORTS: JSON.stringify(ports) },
    timeoutMs: SILENCE_MS,
  });
  if (exitCode !== 0) throw new Error(`The shop did not start: ${stderr}`);
}
