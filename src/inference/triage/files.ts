import type { Look } from "./collector.ts";
import { pathsIn } from "./mentions.ts";

export function fileLook(path: string): Look {
  return { title: path, call: ["show_path", path], path, bytes: 3500 };
}

/** Where services keep their state. A path there is worth a look even if it is missing. */
const DATA =
  /^\/(var|run|srv|home|root|opt|mnt|data|usr\/local|tmp|dev\/shm)\/(?!lib\/?$|log\/?$|s?bin$|spool$|run$)[^*]+$/;
const BACKUP = /[.-](bak|orig|old|dist|dpkg-(dist|old|new)|good|approved|prev|save)$|~$/;
const MOST_OF_A_DIRECTORY = 8;

/** The files that no package put there, or that were edited since: where this machine differs from a stock one. */
export class LocalFiles {
  readonly paths: readonly string[];

  constructor(listing: readonly string[]) {
    this.paths = [
      ...new Set(listing.filter((line) => line.startsWith("/")).map((line) => line.replace(/ \(missing\)$/, ""))),
    ];
  }

  /** What `text` refers to. A directory or a wildcard leads to its local files, and a stock file to nothing. */
  leadsIn(text: string): string[] {
    return pathsIn(text).flatMap((path) => {
      if (this.paths.includes(path)) return [path];
      const directory = `${path.replace(/\/[^/]*\*.*/, "")}/`;
      const inside = /^\/(etc|opt|usr\/local)\/(?!s?bin\/$|sv\/$|service\/$)./.test(directory)
        ? this.paths.filter((each) => each.startsWith(directory)).slice(0, MOST_OF_A_DIRECTORY)
        : [];
      return DATA.test(path) ? [path, ...inside] : inside;
    });
  }

  /** Compares a file with any copy that was put aside. */
  comparisons(path: string): Look[] {
    return this.paths
      .filter((copy) => copy !== path && copy.replace(BACKUP, "") === path)
      .map((copy) => ({ title: `What changed from ${copy} to ${path}`, call: ["differences", copy, path] }));
  }
}
