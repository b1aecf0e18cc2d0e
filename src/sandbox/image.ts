import { statfsSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { type Cache, recipeHash } from "./cache.ts";

const RECIPE = fileURLToPath(new URL("image", import.meta.url));

/** The file systems on which a directory can be given to machines: ext4, XFS and Btrfs. It takes an idmapped mount. */
const CAN_HOLD_TREE = [0xef53, 0x58465342, 0x9123683e];

export type ImageForm = "tree" | "disk";

export const imageHash = (): string => recipeHash(RECIPE);

export const imageEntry = (form: ImageForm): string => `${form}-${imageHash()}`;

const archiveEntry = (): string => `archive-${imageHash()}`;

/** The path of the image as a directory or as an ext4 file, built if need be. Both come from one archive. */
export async function imageAs(form: ImageForm, cache: Cache): Promise<string> {
  const entry = await cache.entry(imageEntry(form), `the image's ${form}`, async () => {
    const what = "the machine image (once; it takes a minute or two)";
    const archive = await cache.entry(archiveEntry(), what, ["sh", join(RECIPE, "build.sh")]);
    return ["sh", join(RECIPE, "unpack.sh"), form, join(archive, "rootfs.tar")];
  });
  return join(entry, form === "tree" ? "rootfs" : "disk.img");
}

/** A tree needs no loop device, but a container's overlay or a network file system cannot hold one. */
export function formForNative(cache: Cache): ImageForm {
  if (cache.has(imageEntry("tree"))) return "tree";
  // Such a cache was built elsewhere, and this host may have neither the tools nor the network to build another.
  if (cache.has(imageEntry("disk")) && !cache.has(archiveEntry())) return "disk";
  return cache.isWritable() && CAN_HOLD_TREE.includes(statfsSync(cache.directory).type) ? "tree" : "disk";
}
