// Builds images with buildah, in a store of its own and with no registry of images.
import { execFileSync } from "node:child_process";
import { mkdirSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

const BASE = "localhost/base";
const CERTIFICATES = "/etc/ssl/certs/ca-certificates.crt";

/** What Docker grants by default. buildah's own default lacks three of these. */
const DOCKER_CAPABILITIES = "00000000a80425fb";
const BUILD = ["build", "--pull-never", "--format=docker", "--isolation=chroot", "--cap-add=MKNOD,NET_RAW,AUDIT_WRITE"];

/**
 * @typedef {object} Image
 * @property {string} rootfs
 * @property {{ User: string, Env: string[], WorkingDir: string, Entrypoint: string[], Cmd: string[],
 *   Healthcheck: { Test: string[] } }} config
 */

export class Buildah {
  /** @param {string} directory */
  constructor(directory) {
    this.directory = directory;
    this.store = [`--root=${directory}/store`, `--runroot=${directory}/run`, "--storage-driver=overlay"];
  }

  /** Stands in for the official Node image: a minimal Debian 12, with this host's Node in /usr/local. */
  makeBase() {
    if (this.#output("images", "--format={{.Name}}").split("\n").includes(BASE)) return;
    const archive = join(this.directory, "base.tar");
    show("mmdebstrap", "--variant=minbase", "bookworm", archive);
    const container = this.#output("from", "scratch");
    this.#output("add", container, archive, "/");
    const prefix = dirname(dirname(realpathSync(process.execPath)));
    for (const part of ["bin/node", "include/node", "lib/node_modules/npm"]) {
      this.#output("copy", container, join(prefix, part), join("/usr/local", part));
    }
    this.#output(
      "run",
      "--isolation=chroot",
      container,
      "ln",
      "-s",
      "../lib/node_modules/npm/bin/npm-cli.js",
      "/usr/local/bin/npm",
    );
    // The build reaches the npm registry as this host does.
    this.#output("copy", container, CERTIFICATES, CERTIFICATES);
    const registry = execFileSync("npm", ["config", "get", "registry"], { encoding: "utf8" }).trim();
    const variables = [
      "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
      `NODE_EXTRA_CA_CERTS=${CERTIFICATES}`,
      `npm_config_registry=${registry}`,
    ];
    this.#output("config", ...variables.map((variable) => `--env=${variable}`), container);
    this.#output("commit", "--quiet", "--rm", "--format=docker", container, BASE);
    rmSync(archive);
  }

  /** Throws unless a RUN has exactly the capabilities that it has under Docker. */
  assertUnprivileged() {
    const context = join(this.directory, "probe");
    mkdirSync(context, { recursive: true });
    const probe = `grep 'CapBnd:.${DOCKER_CAPABILITIES}' /proc/self/status`;
    writeFileSync(join(context, "Dockerfile"), `FROM ${BASE}\nRUN ${probe}\n`);
    this.#output(...BUILD, "--quiet", context);
  }

  /**
   * Builds the Dockerfile in `context`, and mounts the result.
   * @param {string} context
   * @param {string} name
   * @returns {Image}
   */
  build(context, name) {
    show(
      "buildah",
      ...this.store,
      ...BUILD,
      "--layers",
      `--build-arg=BASE=${BASE}`,
      `--tag=localhost/${name}`,
      context,
    );
    const { config } = JSON.parse(this.#output("inspect", "--type=image", `localhost/${name}`)).Docker;
    return { config, rootfs: this.#output("mount", this.#output("from", "--pull-never", `localhost/${name}`)) };
  }

  /** Leaves the layers, and nothing mounted. */
  unmount() {
    this.#output("rm", "--all");
  }

  /** @param {string[]} args */
  #output(...args) {
    return execFileSync("buildah", [...this.store, ...args], { encoding: "utf8", stdio: ["ignore", "pipe", 2] }).trim();
  }
}

/** @param {string[]} argv */
function show(...[program = "", ...args]) {
  execFileSync(program, args, { stdio: ["ignore", 2, 2] });
}
