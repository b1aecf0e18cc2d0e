import type { Machine, Sandbox } from "../../sandbox/machine.ts";

/** A file's content that takes a machine to make. That happens once per process, so make it outside `generate`. */
export abstract class FromImage {
  #building: Promise<Buffer> | undefined;
  #bytes: Buffer | undefined;

  protected abstract make(machine: Machine): Promise<Buffer>;

  /** There once a machine that holds it has been set up. */
  get bytes(): Buffer {
    if (!this.#bytes) throw new Error("this file has not been built yet");
    return this.#bytes;
  }

  build(sandbox: Sandbox): Promise<Buffer> {
    this.#building ??= this.#onFreshMachine(sandbox).catch((error: unknown) => {
      this.#building = undefined;
      throw error;
    });
    return this.#building;
  }

  async #onFreshMachine(sandbox: Sandbox): Promise<Buffer> {
    const machine = await sandbox.create({ hostname: "builder" });
    try {
      this.#bytes = await this.make(machine);
      return this.#bytes;
    } finally {
      void machine.destroy();
    }
  }
}

/** What the image has at `path`. */
export class ImageFile extends FromImage {
  constructor(private readonly path: string) {
    super();
  }

  protected async make({ files }: Machine): Promise<Buffer> {
    const bytes = await files.read(this.path);
    if (!bytes) throw new Error(`the image has no ${this.path}`);
    return bytes;
  }
}

/** Content that is dear to work out, and so is left until a machine is given it. */
export class Deferred extends FromImage {
  constructor(private readonly compute: () => Buffer) {
    super();
  }

  override get bytes(): Buffer {
    return this.compute();
  }

  protected async make(): Promise<Buffer> {
    return this.bytes;
  }

  override build(): Promise<Buffer> {
    return this.make();
  }
}
