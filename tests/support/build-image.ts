import { Cache } from "../../src/sandbox/build/cache.ts";
import { guestFiles } from "../../src/sandbox/build/guest.ts";
import { Image } from "../../src/sandbox/build/image.ts";
import { openGym } from "./gym.ts";
import { CAN_RUN_NATIVE } from "./privileges.ts";

/** Builds the image before any test's clock is running, and shows the progress. */
export async function setup(): Promise<void> {
  const [cache, image] = [new Cache(undefined, console.error), new Image()];
  const forms = [image, image.withSystemd()].map(async (one) => {
    if (CAN_RUN_NATIVE) await one.as(one.formForNative(cache), cache);
    else await one.as("disk", cache);
  });
  await Promise.all(forms);
  await guestFiles(cache, image);
  if (CAN_RUN_NATIVE) await (await openGym({ progress: console.error })).close();
}
