import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { type Cache, recipeHash } from "./cache.ts";
import { fetchingDebian } from "./debian.ts";
import type { Image } from "./image.ts";
import { initBinary, initEntry } from "./init-binary.ts";

const RECIPE = fileURLToPath(new URL("../guest", import.meta.url));

/** The paths of what a guest boots from. */
export interface GuestFiles {
  readonly kernel: string;
  readonly initrd: string;
  readonly disk: string;
}

export const guestEntry = (): string => `guest-${recipeHash(RECIPE)}-${initEntry()}`;

export async function guestFiles(cache: Cache, image: Image): Promise<GuestFiles> {
  const disk = await image.as("disk", cache);
  const build = async (): Promise<string[]> => fetchingDebian(join(RECIPE, "build.sh"), await initBinary(cache));
  const entry = await cache.entry(guestEntry(), "the guest's kernel and initrd", build);
  return { kernel: join(entry, "vmlinuz"), initrd: join(entry, "initrd"), disk };
}
