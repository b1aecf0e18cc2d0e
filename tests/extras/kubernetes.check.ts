// A real API server with no nodes: it validates and admits the manifests, and runs nothing.
import { spawn } from "node:child_process";
import { generateKeyPairSync, randomUUID } from "node:crypto";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { scratchDirectory } from "../support/scratch.ts";
import { ServeProcess } from "../support/server.ts";
import { rewardForRepair } from "../support/sites.ts";
import { run } from "./programs.ts";

interface PodSpec {
  readonly terminationGracePeriodSeconds: number;
  readonly containers: [{ readonly args: string[] }];
}

async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

async function daemon(program: string, flags: Record<string, string | number>): Promise<void> {
  const args = Object.entries(flags).map(([name, value]) => `--${name}=${value}`);
  const child = spawn(program, args, { stdio: "ignore" });
  await once(child, "spawn");
  const exited = once(child, "exit");
  onTestFinished(async () => {
    child.kill("SIGKILL");
    await exited;
  });
}

/** Gives a kubectl that knows only this server. */
async function startApiServer(folder: string): Promise<(...args: string[]) => Promise<string>> {
  const [etcd, peers, port] = [`http://127.0.0.1:${await freePort()}`, await freePort(), await freePort()];
  const [token, tokens, key, config] = [
    randomUUID(),
    join(folder, "tokens"),
    join(folder, "key"),
    join(folder, "config"),
  ];
  writeFileSync(tokens, `${token},admin,admin,system:masters\n`);
  writeFileSync(
    key,
    generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ type: "pkcs1", format: "pem" }),
  );
  writeFileSync(config, "");
  await daemon("etcd", {
    "data-dir": join(folder, "etcd"),
    "listen-client-urls": etcd,
    "advertise-client-urls": etcd,
    "listen-peer-urls": `http://127.0.0.1:${peers}`,
  });
  await daemon("kube-apiserver", {
    "etcd-servers": etcd,
    "bind-address": "127.0.0.1",
    "advertise-address": "127.0.0.1",
    "endpoint-reconciler-type": "none",
    "secure-port": port,
    "cert-dir": folder,
    "token-auth-file": tokens,
    "authorization-mode": "RBAC",
    "service-account-issuer": "https://127.0.0.1",
    "service-account-key-file": key,
    "service-account-signing-key-file": key,
    "service-cluster-ip-range": "10.0.0.0/24",
    "allow-privileged": "true",
  });
  const access = [
    `--server=https://127.0.0.1:${port}`,
    `--token=${token}`,
    `--certificate-authority=${folder}/apiserver.crt`,
  ];
  const kubectl = (...args: string[]) =>
    run(["kubectl", `--kubeconfig=${config}`, `--cache-dir=${folder}`, ...access, ...args]);
  await vi.waitFor(() => kubectl("get", "--raw=/readyz"), { timeout: 180_000, interval: 1000 });
  return kubectl;
}

test("both variants are accepted and play a site, and only vm's pod is admitted as restricted", async () => {
  const folder = scratchDirectory();
  const kubectl = await startApiServer(folder);
  for (const sandbox of ["vm", "native"]) {
    const namespace = `--namespace=rootgym-${sandbox}`;
    const applied = await kubectl(
      "apply",
      "--validate=strict",
      "--warnings-as-errors",
      "-k",
      `deploy/kubernetes/${sandbox}`,
    );
    expect(applied.match(/ created$/gm)).toHaveLength(5);

    // With no controllers, the account and the pod are ours to make.
    await kubectl("create", "serviceaccount", "default", namespace);
    const spec: PodSpec = JSON.parse(
      await kubectl("get", "deployment/rootgym", namespace, "-o=jsonpath={.spec.template.spec}"),
    );
    const pod = join(folder, `${sandbox}.json`);
    writeFileSync(pod, JSON.stringify({ apiVersion: "v1", kind: "Pod", metadata: { name: sandbox }, spec }));
    expect(await kubectl("create", namespace, "-f", pod)).toContain("created");

    const [command, ...flags] = spec.containers[0].args;
    const drainS = Number(/--drain=(\d+)/.exec(flags.join())?.[1]);
    expect(spec.terminationGracePeriodSeconds).toBeGreaterThan(drainS + 10);
    expect(command).toBe("serve");
    const token = randomUUID();
    const server = new ServeProcess([...flags, "--host=127.0.0.1"], {
      ROOTGYM_TOKEN: token,
      ROOTGYM_NO_KVM: "1",
    });
    const { url } = await server.listening();
    expect((await fetch(`${url}/ready`)).status).toBe(200);
    expect(await rewardForRepair(`${url}/t/${token}`, sandbox === "vm" ? "site-1" : "site-5", 1)).toBe(1);
  }
  await expect(kubectl("create", "--namespace=rootgym-vm", "-f", join(folder, "native.json"))).rejects.toThrow(
    /violates PodSecurity "restricted/,
  );
});
