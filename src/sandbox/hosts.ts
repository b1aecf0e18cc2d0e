import { Cache } from "./cache.ts";
import type { Host } from "./machine.ts";
import { openNativeHost } from "./native.ts";

export const SANDBOXES = ["auto", "native"] as const;

export interface HostOptions {
  readonly sandbox?: (typeof SANDBOXES)[number];
  /** Where the image and the C program are kept. */
  readonly cacheDir?: string;
  /** Hears of slow work, such as building the image. */
  readonly progress?: (line: string) => void;
}

/** Builds what is missing from the cache, and proves the host by starting a machine on it. */
export async function openHost({ cacheDir, progress }: HostOptions = {}): Promise<Host> {
  const host = await openNativeHost(new Cache(cacheDir, progress));
  try {
    const machine = await host.create({ hostname: "trial" });
    void machine.destroy();
  } catch (error) {
    await host.close();
    throw error;
  }
  return host;
}
