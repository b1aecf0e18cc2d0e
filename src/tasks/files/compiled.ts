import type { Machine } from "../../sandbox/machine.ts";
import { FromImage } from "./from-image.ts";

const COMPILE = 'gcc -O2 -Wall -Werror -s "$@" -o out source.c && base64 -w0 out';
const COMPILE_TIMEOUT_MS = 30_000;
const MOST_OUTPUT_BYTES = 4 << 20;

/**
 * A small C program or library. It is built by the image's own compiler, so it fits the image's C library on any host,
 * and stays out of the image that all tasks share.
 */
export class Compiled extends FromImage {
  constructor(
    private readonly source: string,
    private readonly flags: readonly string[] = [],
  ) {
    super();
  }

  protected async make(machine: Machine): Promise<Buffer> {
    const { exitCode, stdout, stderr } = await machine.observe(["sh", "-c", COMPILE, "sh", ...this.flags], {
      files: { "source.c": this.source },
      timeoutMs: COMPILE_TIMEOUT_MS,
      maxBytes: MOST_OUTPUT_BYTES,
    });
    if (exitCode !== 0) throw new Error(`a task's C program does not compile:\n${stderr}`);
    return Buffer.from(stdout, "base64");
  }
}
