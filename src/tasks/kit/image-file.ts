import type { Host } from "../../sandbox/machine.ts";
import { Compiled } from "./compiled.ts";

/** As a file's content: what the image has at `path`. Make it outside `story`. It cannot be guarded. */
export class ImageFile extends Compiled {
  #reading: Promise<Buffer> | undefined;

  constructor(private readonly path: string) {
    super("");
  }

  override build(host: Host): Promise<Buffer> {
    this.#reading ??= this.#read(host).catch((error: unknown) => {
      this.#reading = undefined;
      throw error;
    });
    return this.#reading;
  }

  async #read(host: Host): Promise<Buffer> {
    const machine = await host.create({ hostname: "builder" });
    try {
      const bytes = await machine.files.read(this.path);
      if (!bytes) throw new Error(`the image has no ${this.path}`);
      return bytes;
    } finally {
      void machine.destroy();
    }
  }
}
