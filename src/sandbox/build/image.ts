import { createHash } from "node:crypto";
import { statfsSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { BuildFailure } from "../failures.ts";
import { type Cache, recipeHash } from "./cache.ts";
import { fetchingDebian, unknownPackages } from "./debian.ts";

const RECIPE = fileURLToPath(new URL("../image", import.meta.url));

const SYSTEMD_RECIPE = fileURLToPath(new URL("../systemd-image", import.meta.url));

/** The file systems on which a directory can be given to machines: ext4, XFS and Btrfs. It takes an idmapped mount. */
const CAN_HOLD_TREE = [0xef53, 0x58465342, 0x9123683e];

/** Debian's rule for the name of a package. */
export const PACKAGE_NAME = /^[a-z0-9][a-z0-9+.-]+$/;

export type ImageForm = "tree" | "disk";

/** The software of a machine. Each set of extra Debian packages makes an image of its own. */
export class Image {
  readonly hash: string;
  readonly #extras: readonly string[];

  constructor(
    extraPackages: readonly string[] = [],
    readonly hasSystemd = false,
  ) {
    const misnamed = extraPackages.find((name) => !PACKAGE_NAME.test(name));
    if (misnamed !== undefined) throw new Error(`${JSON.stringify(misnamed)} is not the name of a Debian package.`);
    this.#extras = [...new Set(extraPackages)].sort();
    const ingredients = [recipeHash(RECIPE), ...(hasSystemd ? [recipeHash(SYSTEMD_RECIPE)] : []), ...this.#extras].join(
      " ",
    );
    this.hash = createHash("sha256").update(ingredients).digest("hex").slice(0, 16);
  }

  /** The image for systemd machines, with the same extra packages. */
  withSystemd(): Image {
    return new Image(this.#extras, true);
  }

  /** Its name in the cache. */
  entry(form: ImageForm | "archive"): string {
    return `${form}-${this.hash}`;
  }

  /** Its path as a directory or as an ext4 file, built if need be. Both come from one archive. */
  async as(form: ImageForm, cache: Cache): Promise<string> {
    const unpack = async (): Promise<string[]> => {
      const archive = await this.#archive(cache);
      // Damage that is unpacked would be recorded as sound.
      await cache.verify(this.entry("archive"), true);
      return ["sh", join(RECIPE, "unpack.sh"), form, join(archive, "rootfs.tar")];
    };
    const needs = { installsDebian: !cache.has(this.entry("archive")), writesDisk: form === "disk" };
    const entry = await cache.entry(this.entry(form), `the image's ${form}`, unpack, needs);
    return join(entry, form === "tree" ? "rootfs" : "disk.img");
  }

  async #archive(cache: Cache): Promise<string> {
    const extras = this.#extras.length > 0 ? ` with ${this.#extras.join(", ")}` : "";
    const what = `the ${this.hasSystemd ? "systemd" : "machine"} image${extras} (once; it takes a minute or two)`;
    const script = join(this.hasSystemd ? SYSTEMD_RECIPE : RECIPE, "build.sh");
    try {
      return await cache.entry(this.entry("archive"), what, fetchingDebian(script, ...this.#extras));
    } catch (error) {
      const unknown = unknownPackages(String(error)).filter((name) => this.#extras.includes(name));
      if (unknown.length === 0) throw error;
      throw new BuildFailure(
        `Debian 12 has no package ${unknown.join(" or ")}. Correct the \`packages\` of the task that asks for it.`,
      );
    }
  }

  /** A tree needs no loop device, but a container's overlay or a network file system cannot hold one. */
  formForNative(cache: Cache): ImageForm {
    if (cache.has(this.entry("tree"))) return "tree";
    // Such a cache was built elsewhere, and this host may have neither the tools nor the network to build another.
    if (cache.has(this.entry("disk")) && !cache.has(this.entry("archive"))) return "disk";
    return cache.isWritable() && CAN_HOLD_TREE.includes(statfsSync(cache.directory).type) ? "tree" : "disk";
  }
}
