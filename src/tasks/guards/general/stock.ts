import type { FileSpec } from "../../files/files.ts";
import { merge } from "../../files/files.ts";
import { FromImage } from "../../files/from-image.ts";
import { type Service, servicesIn } from "../../files/service.ts";

export interface Layers {
  /** The ordinary files around the task's own. */
  readonly ordinary: readonly FileSpec[];
  /** Those that a repair may edit or remove at will, such as a lever's. */
  readonly loose: readonly FileSpec[];
  readonly healthy: readonly FileSpec[];
  readonly poison: readonly FileSpec[];
  readonly expendable?: readonly string[];
}

const byPath = (specs: readonly FileSpec[]): Map<string, FileSpec> =>
  new Map(merge(specs).map((spec) => [spec.path, spec]));

/** What set-up writes on a machine, by whose it is. */
export class Stock {
  /** As the machine starts. */
  readonly written: ReadonlyMap<string, FileSpec>;
  /** As it would be without the poison. */
  readonly healthy: ReadonlyMap<string, FileSpec>;
  /** As the healthy machine declares them. */
  readonly services: readonly Service[];
  readonly poisonPaths: readonly string[];
  readonly #expendable: readonly string[];
  /** What a repair may need to change in any way: the poison's paths, and the loose ones. */
  readonly #faulty: ReadonlySet<string>;
  readonly #own: ReadonlySet<string>;
  readonly #background: ReadonlySet<string>;

  constructor({ ordinary, loose, healthy, poison, expendable = [] }: Layers) {
    const paths = (...specs: FileSpec[]): Set<string> => new Set(specs.map(({ path }) => path));
    this.written = byPath([...ordinary, ...loose, ...healthy, ...poison]);
    this.healthy = byPath([...ordinary, ...healthy]);
    this.services = servicesIn(healthy);
    this.poisonPaths = [...paths(...poison)];
    this.#expendable = expendable;
    this.#faulty = paths(...loose, ...poison);
    this.#own = paths(...loose, ...healthy, ...poison);
    this.#background = paths(...ordinary);
  }

  get faultyPaths(): string[] {
    return [...this.#faulty];
  }

  isFaulty(path: string): boolean {
    return this.#faulty.has(path);
  }

  isExpendable(path: string): boolean {
    return this.#expendable.some((one) => `${path}/`.startsWith(`${one}/`));
  }

  /** The task has written it, and not merely added to a file of the image's. */
  isOwn(path: string): boolean {
    return this.#own.has(path) && this.written.get(path)?.kind !== "append";
  }

  isBackground(path: string): boolean {
    return this.#background.has(path) && !this.#own.has(path);
  }
}

/** Undefined for what takes a machine to build. */
export const bytesOf = ({ content }: FileSpec): Buffer | undefined =>
  content === undefined || content instanceof FromImage ? undefined : Buffer.from(content);
