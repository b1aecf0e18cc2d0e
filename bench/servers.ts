import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { virtualEnvironment } from "../tests/support/python.ts";

export interface RunningServer {
  readonly url: string;
  readonly pid: number;
  stop(): Promise<void>;
}

const beside = (path: string): string => fileURLToPath(new URL(path, import.meta.url));

export function startRootgym(...flags: string[]): Promise<RunningServer> {
  return startCheckout(beside("../dist"), flags);
}

export function startCheckout(dist: string, flags: readonly string[]): Promise<RunningServer> {
  return startProcess(process.execPath, [`${dist}/cli/main.js`, "serve", "--port", "0", ...flags]);
}

export async function startReference(): Promise<RunningServer> {
  return startProcess(await virtualEnvironment("openenv"), [beside("reference_server.py")]);
}

/** Each server prints its URL once it listens. */
async function startProcess(command: string, args: string[]): Promise<RunningServer> {
  const child = spawn(command, args, { stdio: ["ignore", "pipe", "inherit"] });
  const exited = once(child, "exit");
  const stop = async (): Promise<void> => {
    child.kill("SIGTERM");
    await exited;
  };
  process.once("exit", () => child.kill("SIGTERM"));
  for await (const line of createInterface({ input: child.stdout })) {
    const url = /http:\/\/\S+/.exec(line)?.[0];
    if (url) return { url, pid: child.pid as number, stop };
  }
  throw new Error(`${args[0]} ended before it listened`);
}
