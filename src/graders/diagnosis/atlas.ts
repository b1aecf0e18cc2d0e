import { posix } from "node:path";
import { flattened } from "./words.ts";

const IMAGE_LINKS = {
  "/bin": "/usr/bin",
  "/sbin": "/usr/sbin",
  "/lib": "/usr/lib",
  "/var/run": "/run",
  "/var/lock": "/run/lock",
};
const MOST_LINKS_FOLLOWED = 16;

export interface Written {
  readonly path: string;
  readonly kind?: string;
  readonly content?: unknown;
}

/** The machine's paths as the task wrote them, in lower case. Nothing that the agent does can change what one means. */
export class Atlas {
  readonly #links = new Map<string, string>(Object.entries(IMAGE_LINKS));
  readonly #paths: readonly string[];
  readonly #texts = new Map<string, string>();
  readonly #lines = new Map<string, readonly string[]>();

  constructor(files: readonly Written[]) {
    for (const { path, kind, content } of files) {
      if (kind === "link") this.#links.set(path.toLowerCase(), String(content).toLowerCase());
      else if (typeof content === "string")
        this.#texts.set(path, (kind === "append" ? (this.#texts.get(path) ?? "") : "") + content);
    }
    this.#paths = files.map(({ path }) => path.toLowerCase());
  }

  /** The one spelling of an absolute path, with every link followed. */
  resolve(path: string): string {
    let [done, left, hops] = ["/", path.toLowerCase().split("/"), 0];
    for (let part = left.shift(); part !== undefined; part = left.shift()) {
      const next = posix.join(done, part);
      const target = hops < MOST_LINKS_FOLLOWED ? this.#links.get(next) : undefined;
      if (target === undefined) done = next;
      else [done, left, hops] = ["/", [...posix.resolve(done, target).split("/"), ...left], hops + 1];
    }
    return done;
  }

  /** The flattened lines that the task wrote to a path, spelt as the task spelt it. */
  linesOf(path: string): readonly string[] {
    const lines = this.#lines.get(path) ?? this.#texts.get(path)?.split("\n").map(flattened) ?? [];
    this.#lines.set(path, lines);
    return lines;
  }

  /** The file that a name such as `haproxy.cfg` or `~/.curlrc` stands for, if there is only one. */
  find(name: string): string | undefined {
    const ending = `/${name.replace(/^(~[\w-]*|\.|home)\//, "")}`;
    const found = new Set(this.#paths.filter((path) => path.endsWith(ending)).map((path) => this.resolve(path)));
    return found.size === 1 ? [...found][0] : undefined;
  }
}
