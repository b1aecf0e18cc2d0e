import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:net";
import { onTestFinished } from "vitest";

/** The shipped configuration in front of three replicas, on a socket that is bound here so that no port is raced for. */
export async function balance(replicas: { url: string }[]) {
  const listener = createServer().listen(0, "127.0.0.1");
  await once(listener, "listening");
  const url = `http://127.0.0.1:${listener.address().port}`;
  const env = Object.fromEntries(replicas.map(({ url }, at) => [`REPLICA_${at + 1}`, new URL(url).host]));
  const haproxy = spawn("/usr/sbin/haproxy", ["-db", "-n", "256", "-f", "deploy/haproxy/haproxy.cfg"], {
    env: { ...env, LISTEN: "fd@3" },
    stdio: ["ignore", "ignore", "pipe", listener._handle.fd],
  });
  listener.close();
  let log = "";
  haproxy.stderr.on("data", (text) => {
    log += text;
  });
  onTestFinished(() => void haproxy.kill("SIGKILL"));
  await fetch(`${url}/health`).catch(() => Promise.reject(new Error(`haproxy did not start: ${log}`)));
  return { url, log: () => log };
}

export const threeOf = <T>(start: () => Promise<T>) => Promise.all([start(), start(), start()]);

export async function liveOn({ url }: { url: string }): Promise<number> {
  return Number(/^rootgym_episodes_live (\d+)/m.exec(await (await fetch(`${url}/metrics`)).text())?.[1]);
}
