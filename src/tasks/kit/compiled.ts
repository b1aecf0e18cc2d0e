import type { Host } from "../../sandbox/machine.ts";

const COMPILE = 'gcc -O2 -Wall -Werror -s "$@" -o out source.c && base64 -w0 out';
const COMPILE_TIMEOUT_MS = 30_000;
const MOST_OUTPUT_BYTES = 4 << 20;

/**
 * A small C program or library. It is built once per process by the image's own compiler, so it fits the image's C
 * library on any host, and stays out of the image that all tasks share.
 */
export class Compiled {
  #building: Promise<Buffer> | undefined;
  #bytes: Buffer | undefined;

  constructor(
    private readonly source: string,
    private readonly flags: readonly string[] = [],
  ) {}

  /** There once a machine that holds it has been set up. */
  get bytes(): Buffer {
    if (!this.#bytes) throw new Error("this program has not been compiled yet");
    return this.#bytes;
  }

  build(host: Host): Promise<Buffer> {
    this.#building ??= this.#compile(host).catch((error: unknown) => {
      this.#building = undefined;
      throw error;
    });
    return this.#building;
  }

  async #compile(host: Host): Promise<Buffer> {
    const machine = await host.create({ hostname: "builder" });
    try {
      const { exitCode, stdout, stderr } = await machine.observe(["sh", "-c", COMPILE, "sh", ...this.flags], {
        files: { "source.c": this.source },
        timeoutMs: COMPILE_TIMEOUT_MS,
        maxBytes: MOST_OUTPUT_BYTES,
      });
      if (exitCode !== 0) throw new Error(`a task's C program does not compile:\n${stderr}`);
      this.#bytes = Buffer.from(stdout, "base64");
      return this.#bytes;
    } finally {
      void machine.destroy();
    }
  }
}
