import { messageOf } from "../../protocol/errors.ts";
import { Cache } from "../build/cache.ts";
import { Image } from "../build/image.ts";
import { BuildFailure, HostFailure } from "../failures.ts";
import type { LauncherSandbox } from "../launcher/launcher-sandbox.ts";
import type { Sandbox } from "../machine.ts";
import { nativeSandbox } from "./native.ts";
import { canOpenKvm } from "./qemu.ts";
import { type VmOptions, vmSandbox } from "./vm.ts";

export const SANDBOXES = ["auto", "native", "vm"] as const;

export interface SandboxOptions extends VmOptions {
  readonly sandbox?: (typeof SANDBOXES)[number];
  /** Where the image and the C program are kept. */
  readonly cacheDir?: string;
  /** Debian packages that machines have beyond the usual ones. */
  readonly packages?: readonly string[];
  /** Hears of slow work, such as building the image. */
  readonly progress?: (line: string) => void;
}

export interface Candidate {
  readonly name: string;
  /** What it would take to have it. */
  readonly advice: string;
  /** Builds what is missing from the cache, and starts nothing. */
  prepare(): Promise<LauncherSandbox>;
}

/** The sandboxes that `options` allow, fastest first. */
export function candidates(options: SandboxOptions, cache: Cache): Candidate[] {
  if (process.platform !== "linux") throw new HostFailure("Machines need Linux. Play on a server with --url.");
  const image = new Image(options.packages);
  const native = {
    name: "native",
    advice: "run as root, and give a container --privileged --user 0",
    prepare: () => nativeSandbox(cache, image),
  };
  const kvm = {
    name: "KVM",
    advice: "join the group kvm; give a container that group and --device /dev/kvm",
    async prepare() {
      if (!canOpenKvm()) throw new HostFailure("/dev/kvm does not open");
      return vmSandbox(cache, image, options, true);
    },
  };
  const emulation = { name: "emulation", advice: "", prepare: () => vmSandbox(cache, image, options, false) };
  const guests = process.env.ROOTGYM_NO_KVM ? [emulation] : [kvm, emulation];
  return { native: [native], vm: guests, auto: [native, ...guests] }[options.sandbox ?? "auto"];
}

/** The fastest sandbox on which a machine really starts. Builds what is missing from the cache. */
export async function openSandbox(options: SandboxOptions = {}): Promise<Sandbox> {
  const passedOver: string[] = [];
  for (const { name, advice, prepare } of candidates(options, new Cache(options.cacheDir, options.progress))) {
    try {
      const sandbox = await prepare();
      await sandbox.open(passedOver);
      return sandbox;
    } catch (error) {
      // Another sandbox would need the same build, and fail in the same way.
      if (!(error instanceof HostFailure) || error instanceof BuildFailure) throw error;
      passedOver.push(`Not ${name}: ${messageOf(error)}${advice && ` (${advice})`}.`);
    }
  }
  throw new HostFailure(`No machine can be started here.\n${passedOver.join("\n")}`);
}
