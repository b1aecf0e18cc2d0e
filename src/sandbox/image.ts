import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { type Cache, recipeHash } from "./cache.ts";

const RECIPE = fileURLToPath(new URL("image", import.meta.url));

export const imageHash = (): string => recipeHash(RECIPE);
export const imageTreeEntry = (): string => `image-${imageHash()}`;

/** The path of the image as a directory tree, built if need be. */
export async function imageTree(cache: Cache): Promise<string> {
  const build = ["sh", join(RECIPE, "build.sh"), "tree"];
  const entry = await cache.entry(imageTreeEntry(), "the machine image (once; it takes a minute or two)", build);
  return join(entry, "rootfs");
}
