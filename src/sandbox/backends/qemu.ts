import { spawn } from "node:child_process";
import { closeSync, openSync } from "node:fs";
import type { Socket } from "node:net";
import type { GuestFiles } from "../build/guest.ts";
import type { Transport } from "../launcher/launcher-sandbox.ts";
import { LATE, within } from "../waiting.ts";

export interface Guest extends GuestFiles {
  readonly cpus: number;
  readonly memoryMegabytes: number;
  readonly hasKvm: boolean;
}

const TARGET =
  process.arch === "arm64"
    ? {
        qemu: "qemu-system-aarch64",
        package: "qemu-system-arm",
        board: "virt,gic-version=max",
        cpu: "cortex-a72",
        console: "ttyAMA0",
      }
    : { qemu: "qemu-system-x86_64", package: "qemu-system-x86", board: "pc", cpu: "qemu64", console: "ttyS0" };

export const QEMU = { program: TARGET.qemu, package: TARGET.package };

/** Inside some virtual machines /dev/kvm opens and its guests never boot, which must not keep emulation waiting long. */
const START_TIMEOUT_MS = { kvm: 20_000, emulated: 120_000 };
const STOP_TIMEOUT_MS = 5000;
const KEPT_CONSOLE_CHARACTERS = 2000;

export function canOpenKvm(): boolean {
  try {
    closeSync(openSync("/dev/kvm", "r+"));
    return true;
  } catch {
    return false;
  }
}

/** The guest has a read-only disk and one serial port: no network device and no shared folder. */
function qemuArguments({ kernel, initrd, disk, cpus, memoryMegabytes, hasKvm }: Guest): string[] {
  // Emulated code does not speculate, so there the kernel's defences against that only cost time.
  const tuning = hasKvm ? "" : "mitigations=off init_on_alloc=0 tsc=reliable no_timer_check";
  return [
    ["-machine", TARGET.board],
    ["-accel", hasKvm ? "kvm" : "tcg,thread=multi,tb-size=256"],
    ["-cpu", hasKvm ? "host" : TARGET.cpu],
    ["-smp", String(cpus)],
    ["-m", String(memoryMegabytes)],
    ["-nodefaults", "-no-user-config", "-no-reboot"],
    ["-display", "none"],
    ["-nic", "none"],
    ["-sandbox", "on,obsolete=deny,elevateprivileges=deny,spawn=deny"],
    ["-kernel", kernel],
    ["-initrd", initrd],
    ["-append", `console=${TARGET.console} loglevel=3 panic=-1 audit=0 cryptomgr.notests ${tuning}`],
    ["-drive", `file=${disk.replaceAll(",", ",,")},format=raw,if=virtio,readonly=on,file.locking=off`],
    ["-serial", "stdio"],
    ["-chardev", "socket,id=stream,fd=3"],
    ["-device", "virtio-serial-pci,max_ports=2"],
    ["-device", "virtserialport,chardev=stream"],
  ].flat();
}

export function startGuest(guest: Guest): Transport {
  // A guest powers off when the stream closes. The death signal is for one that has hung.
  const child = spawn("setpriv", ["--pdeathsig", "KILL", TARGET.qemu, ...qemuArguments(guest)], {
    env: { PATH: process.env.PATH },
    detached: true,
    stdio: ["ignore", "pipe", "pipe", "pipe"],
  });
  let lastWords = "";
  const hear = (text: unknown): void => {
    lastWords = `${lastWords}${text}`.slice(-KEPT_CONSOLE_CHARACTERS);
  };
  child.stdout?.on("data", hear);
  child.stderr?.on("data", hear);
  const exited = new Promise((resolve) => child.on("close", resolve).on("error", (error) => resolve(hear(error))));
  const stream = child.stdio[3] as Socket;
  return {
    input: stream,
    output: stream,
    imagePath: "/dev/vda",
    cgroups: { version: 2, parents: ["/sys/fs/cgroup"] },
    startTimeoutMs: START_TIMEOUT_MS[guest.hasKvm ? "kvm" : "emulated"],
    // All that a guest holds is in its memory, so it needs no orderly shutdown.
    async stop() {
      child.kill("SIGKILL");
      return (await within(STOP_TIMEOUT_MS, exited)) === LATE ? "" : lastWords.trim();
    },
  };
}
