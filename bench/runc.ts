import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Cache } from "../src/sandbox/build/cache.ts";
import { Image } from "../src/sandbox/build/image.ts";

/** `runc run` of the image with runc's default settings: a read-only root, no overlay and no services. */
export class Runc {
  readonly #bundle = mkdtempSync(join(tmpdir(), "gym-bench-"));
  #runs = 0;

  static async open(): Promise<Runc> {
    return new Runc(await new Image().as("tree", new Cache()));
  }

  private constructor(image: string) {
    execFileSync("runc", ["spec"], { cwd: this.#bundle });
    const path = join(this.#bundle, "config.json");
    const config = JSON.parse(readFileSync(path, "utf8")) as { root: object; process: object };
    config.root = { path: image, readonly: true };
    config.process = { ...config.process, terminal: false, args: ["/bin/bash", "-c", "echo ready"] };
    writeFileSync(path, JSON.stringify(config));
  }

  /** Milliseconds from spawning runc to bash's first output. Tearing down is not counted. */
  async timeStart(): Promise<number> {
    const name = `gym-bench-${process.pid}-${this.#runs++}`;
    const start = performance.now();
    const child = spawn("runc", ["--root", join(this.#bundle, "state"), "run", "--bundle", this.#bundle, name], {
      stdio: ["ignore", "pipe", "inherit"],
    });
    let elapsed: number | undefined;
    child.stdout.once("data", () => {
      elapsed = performance.now() - start;
    });
    await once(child, "close");
    if (elapsed === undefined) throw new Error("runc did not start bash");
    return elapsed;
  }

  close(): void {
    rmSync(this.#bundle, { recursive: true, force: true });
  }
}
