import { createHash } from "node:crypto";
import { HostFailure } from "../failures.ts";
import type { MachineSpec, Probes } from "../machine.ts";
import { hostPart, type PortState } from "../network.ts";
import { counted, type Field, type Message } from "./stream/message.ts";

/** A machine that runs nothing. Its network namespace holds the bridges. */
interface Chassis extends Pick<Probes, "observe"> {
  ask(request: readonly Field[]): Promise<Message>;
}

interface Port extends PortState {
  /** Each boot has a new one, since the kernel removes the last a little later. */
  readonly name?: string;
}

const NEW_PORT: Port = { isUp: true, mtu: 1500 };
const QEMU_VENDOR = Buffer.from([0x52, 0x54, 0x00]);

/** The private networks of one episode. Nothing leads out of them. */
export class Switch {
  readonly #networks: readonly string[];
  readonly #ports = new Map<string, Port>();
  #identity: readonly Field[] = [];
  #plugged = 0;

  constructor(
    private readonly chassis: Chassis,
    private readonly specs: readonly MachineSpec[],
  ) {
    this.#networks = [...new Set(specs.flatMap(({ links = [] }) => links.map(({ network }) => network)))];
  }

  async open(): Promise<void> {
    const reply = await this.chassis.ask(["switch", ...this.#networks.map((_, at) => `br${at}`)]);
    this.#identity = reply.remainingTexts();
  }

  /** The job that gives a machine its cards, on each boot. */
  plugging({ hostname, links = [] }: MachineSpec): Field[] {
    const cables = links.flatMap(({ network, address }, at): Field[] => {
      const port = { ...NEW_PORT, ...this.#ports.get(`${hostname} ${network}`), name: `port${++this.#plugged}` };
      this.#ports.set(`${hostname} ${network}`, port);
      const mac = Buffer.concat([QEMU_VENDOR, createHash("sha256").update(`${hostname} ${address}`).digest()], 6);
      const bridge = `br${this.#networks.indexOf(network)}`;
      const neighbours = this.#addressesOn(network).filter((other) => other !== hostPart(address));
      return [bridge, port.name, `eth${at}`, mac, port.mtu, Number(port.isUp), ...counted(neighbours)];
    });
    return ["plug", ...this.#identity, ...cables];
  }

  async set(hostname: string, network: string, change: Partial<PortState>): Promise<void> {
    const known = this.#ports.get(`${hostname} ${network}`);
    if (!known) throw new Error(`${hostname} has no link to ${network}`);
    const port = { ...known, ...change };
    this.#ports.set(`${hostname} ${network}`, port);
    await this.#configure([`${port.name} ${port.isUp ? "up" : "down"} mtu ${port.mtu}`]);
  }

  /** A machine's network outlives it for a while, and would go on answering. */
  async unplug({ hostname, links = [] }: MachineSpec): Promise<void> {
    await this.#configure(links.map(({ network }) => `${this.#ports.get(`${hostname} ${network}`)?.name} down`));
  }

  /** A port that is gone went with its card, and the next boot makes it as it was last set. */
  async #configure(changes: readonly string[]): Promise<void> {
    const script = 'while read -r port change; do ip link set "$port" $change || ! ip link show "$port" || exit; done';
    const stdin = changes.map((change) => `${change}\n`).join("");
    const { exitCode, stderr } = await this.chassis.observe(["sh", "-c", script], { stdin });
    if (exitCode !== 0) throw new HostFailure(stderr.trim());
  }

  #addressesOn(network: string): string[] {
    const links = this.specs.flatMap(({ links = [] }) => links.filter((link) => link.network === network));
    return [...new Set(links.flatMap(({ address, floating = [] }) => [address, ...floating].map(hostPart)))];
  }
}
