import { BlockList, isIP, isIPv6 } from "node:net";

/** A set of IP addresses. An IPv4 address is the same whether or not it is spelled as IPv6. */
export class Subnets {
  readonly #list = new BlockList();

  /** Each is an address, or a subnet such as 10.0.0.0/8. */
  constructor(subnets: readonly string[]) {
    for (const subnet of subnets) {
      const [, address = "", bits] = /^([^/]+)(?:\/(\d+))?$/.exec(subnet) ?? [];
      const mostBits = isIPv6(address) ? 128 : 32;
      if (!isIP(address) || Number(bits) > mostBits) {
        throw new Error(`${JSON.stringify(subnet)} is neither an IP address nor a subnet such as 10.0.0.0/8.`);
      }
      this.#list.addSubnet(address, Number(bits ?? mostBits), familyOf(address));
    }
  }

  has(address: string): boolean {
    return isIP(address) !== 0 && this.#list.check(address, familyOf(address));
  }
}

const LOOPBACK_SUBNETS = ["127.0.0.0/8", "::1"];
export const LOOPBACK = new Subnets(LOOPBACK_SUBNETS);

/** Addresses that nothing on the internet connects from. */
export const PRIVATE = new Subnets([
  ...LOOPBACK_SUBNETS,
  ...["10.0.0.0/8", "100.64.0.0/10", "169.254.0.0/16", "172.16.0.0/12", "192.168.0.0/16", "fc00::/7", "fe80::/10"],
]);

/** What one subscriber can be expected to hold: an IPv4 address, or an IPv6 /64. */
export function subscriberOf(address: string): string {
  if (!isIPv6(address)) return address;
  const groups = groupsOf(address);
  const isIPv4 = groups.slice(0, 6).join(":") === "0:0:0:0:0:ffff";
  if (!isIPv4) return `${groups.slice(0, 4).join(":")}::/64`;
  const words = groups.slice(6).map((group) => Number.parseInt(group, 16));
  return words.flatMap((word) => [word >> 8, word & 0xff]).join(".");
}

/** All eight, in lower case and without leading zeros. */
function groupsOf(ipv6: string): string[] {
  const canonical = new URL(`http://[${ipv6.replace(/%.*/, "")}]`).hostname.slice(1, -1);
  const [head = [], tail = []] = canonical.split("::").map((half) => half.split(":").filter(Boolean));
  return [...head, ...Array<string>(8 - head.length - tail.length).fill("0"), ...tail];
}

function familyOf(address: string): "ipv4" | "ipv6" {
  return isIPv6(address) ? "ipv6" : "ipv4";
}
