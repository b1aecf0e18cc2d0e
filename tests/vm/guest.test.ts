import { describe, expect, test } from "vitest";
import { guestSize } from "../../src/sandbox/backends/vm.ts";
import { useMachines } from "../support/machine.ts";

const { gym, start } = useMachines();

test("the guest has its own kernel with cgroup v2, no network device and a read-only disk", async () => {
  const { out } = await start();
  expect(gym().sandbox.kind).toBe("vm");
  expect(await out("uname -r")).toMatch(/^6\.1\..*-cloud-/);
  expect(await out("cat /proc/self/cgroup")).toBe("0::/\n");
  // 0x0002 is a block device and 0x0003 a console.
  expect(await out("cat /sys/bus/virtio/devices/*/device | sort; cat /sys/block/*/ro")).toBe("0x0002\n0x0003\n1\n");
  expect(await out("grep -c 0x02 /sys/bus/pci/devices/*/class | grep -vc :0")).toBe("0\n");
});

describe("capacity", () => {
  test.each([
    [{ vmCpus: 2, vmMemory: 16_000 }, false, 6],
    [{ vmCpus: 2, vmMemory: 1400 }, false, 2],
    [{ vmCpus: 2, vmMemory: 16_000 }, true, 30],
    [{ vmCpus: 1, vmMemory: 64_000 }, true, 32],
  ])("follows from %j (KVM: %s)", (options, hasKvm, capacity) => {
    expect(guestSize(options, hasKvm).capacity).toBe(capacity);
  });
});
