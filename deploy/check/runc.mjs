// Runs an image under runc as `docker run --network none` would.
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";

/**
 * @typedef {object} RunOptions
 * @property {number} [uid] by default the image's user
 * @property {boolean} [readOnly] leaves only /tmp writable
 * @property {boolean} [privileged] otherwise there is no capability, and no way to gain one
 * @property {string[]} [command] replaces the image's CMD
 */

/** Those that OpenEnv's validator sets from openenv.yaml. */
const LIMITS = { memory: { limit: 4096 * 2 ** 20 }, cpu: { quota: 200_000, period: 100_000 }, pids: { limit: 256 } };
const EXEC_TIMEOUT_MS = 120_000;

export class Container {
  /** All that the first process has printed. */
  log = "";
  isRunning = true;

  /**
   * @param {import("./buildah.mjs").Image} image
   * @param {RunOptions} options
   * @param {string} scratch
   */
  constructor(image, options, scratch) {
    const bundle = mkdtempSync(join(scratch, "rootgym-check-"));
    this.name = basename(bundle);
    this.state = `--root=${join(bundle, "state")}`;
    writeFileSync(join(bundle, "config.json"), JSON.stringify(specification(image, options)));
    const runc = spawn("runc", [this.state, "run", `--bundle=${bundle}`, this.name], { stdio: "pipe" });
    for (const stream of [runc.stdout, runc.stderr]) stream.on("data", (text) => (this.log += text));
    /** @type {Promise<number>} */
    this.exited = once(runc, "close").then(([status]) => {
      this.isRunning = false;
      return status;
    });
  }

  /** @param {string[]} argv */
  exec(...argv) {
    return spawnSync("runc", [this.state, "exec", this.name, ...argv], { encoding: "utf8", timeout: EXEC_TIMEOUT_MS });
  }

  /** @param {"TERM" | "KILL"} signal */
  kill(signal) {
    spawnSync("runc", [this.state, "kill", this.name, signal]);
    return this.exited;
  }
}

/**
 * @param {import("./buildah.mjs").Image} image
 * @param {RunOptions} options
 */
function specification({ rootfs, config }, options) {
  const {
    uid = Number.parseInt(config.User, 10),
    readOnly = false,
    privileged = false,
    command = config.Cmd,
  } = options;
  const granted = privileged ? ownCapabilities() : [];
  const access = privileged ? "rw" : "ro";
  const mount = (/** @type {string} */ destination, /** @type {string} */ type, flags = "nosuid") => ({
    destination,
    type,
    source: type,
    options: flags.split(","),
  });
  return {
    ociVersion: "1.0.2",
    hostname: "container",
    root: { path: rootfs, readonly: readOnly },
    process: {
      user: { uid, gid: uid },
      args: [...config.Entrypoint, ...command],
      env: config.Env,
      cwd: config.WorkingDir,
      capabilities: { bounding: granted, effective: granted, permitted: granted },
      noNewPrivileges: !privileged,
    },
    mounts: [
      mount("/proc", "proc"),
      mount("/dev", "tmpfs", "nosuid,mode=755"),
      mount("/dev/pts", "devpts", "newinstance,ptmxmode=0666"),
      mount("/sys", "sysfs", access),
      mount("/sys/fs/cgroup", "cgroup", access),
      ...(readOnly ? [mount("/tmp", "tmpfs", "nosuid,nodev,noexec,mode=1777")] : []),
    ],
    linux: {
      namespaces: ["pid", "network", "ipc", "uts", "mount", "cgroup"].map((type) => ({ type })),
      devices: privileged ? [{ path: "/dev/loop-control", type: "c", major: 10, minor: 237, fileMode: 0o600 }] : [],
      resources: { ...LIMITS, devices: [{ allow: privileged, access: "rwm" }] },
    },
  };
}

function ownCapabilities() {
  const { stdout } = spawnSync("setpriv", ["--list-caps"], { encoding: "utf8" });
  const held = BigInt(`0x${/^CapEff:\s*(\w+)/m.exec(readFileSync("/proc/self/status", "utf8"))?.[1]}`);
  const names = stdout.trim().split("\n");
  return names.filter((_, bit) => (held >> BigInt(bit)) & 1n).map((name) => `CAP_${name.toUpperCase()}`);
}
