import { totalmem } from "node:os";
import type { Cache } from "../build/cache.ts";
import { guestFiles } from "../build/guest.ts";
import type { Image } from "../build/image.ts";
import { missingPackages } from "../build/tools.ts";
import { HostFailure } from "../failures.ts";
import { LauncherSandbox } from "../launcher/launcher-sandbox.ts";
import { DEFAULT_RESOURCES } from "../machine.ts";
import { usableCores } from "./own-cgroups.ts";
import { QEMU, startGuest } from "./qemu.ts";

export interface VmOptions {
  /** The default is every core that this process may use. */
  readonly vmCpus?: number;
  /** In megabytes. The default is most of what this process may use; the guest takes it only as it needs it. */
  readonly vmMemory?: number;
}

/** Left for the server and for QEMU itself. */
const RESERVED_MEGABYTES = 1024;
const GUEST_KERNEL_MEGABYTES = 256;
export const LEAST_VM_MEGABYTES = 1024;

/** Past these, a guest takes longer to boot than the extra is worth. */
const MOST_DEFAULT_CPUS = 32;
const MOST_DEFAULT_MEGABYTES_PER_CPU = { kvm: 16_384, emulated: 2048 };

/** So many can be graded at one moment, each within its time. */
const EPISODES_PER_CPU = { kvm: 32, emulated: 3 };

/** Machines share the kernel of one QEMU guest. Needs no privileges. */
export async function vmSandbox(
  cache: Cache,
  image: Image,
  options: VmOptions,
  hasKvm: boolean,
): Promise<LauncherSandbox> {
  if (missingPackages({ [QEMU.package]: QEMU.program }).length > 0) {
    throw new HostFailure(`the vm sandbox needs QEMU: apt-get install --no-install-recommends ${QEMU.package}`);
  }
  const size = guestSize(options, hasKvm);
  const guest = { ...(await guestFiles(cache, image)), ...size, hasKvm };
  const description = `${hasKvm ? "KVM" : "emulated"}, ${size.cpus} CPUs, ${size.memoryMegabytes} MB`;
  return new LauncherSandbox(
    {
      kind: "vm",
      image: image.hash,
      systemdImage: image.withSystemd().hash,
      cores: size.cpus,
      capacity: size.capacity,
      description,
    },
    () => startGuest(guest),
    image.hasSystemd ? undefined : () => vmSandbox(cache, image.withSystemd(), options, hasKvm),
  );
}

export function guestSize({ vmCpus, vmMemory }: VmOptions, hasKvm: boolean) {
  const speed = hasKvm ? "kvm" : "emulated";
  const cpus = vmCpus ?? Math.min(usableCores(), MOST_DEFAULT_CPUS);
  const usable = Math.floor(Math.min(totalmem(), process.constrainedMemory() || totalmem()) / 2 ** 20);
  const memoryMegabytes =
    vmMemory ??
    Math.max(LEAST_VM_MEGABYTES, Math.min(usable - RESERVED_MEGABYTES, cpus * MOST_DEFAULT_MEGABYTES_PER_CPU[speed]));
  // Every machine may use all of its memory at once, and the guest must not run out.
  const byMemory = Math.floor((memoryMegabytes - GUEST_KERNEL_MEGABYTES) / DEFAULT_RESOURCES.memoryMegabytes);
  return { cpus, memoryMegabytes, capacity: Math.max(1, Math.min(cpus * EPISODES_PER_CPU[speed], byMemory)) };
}
