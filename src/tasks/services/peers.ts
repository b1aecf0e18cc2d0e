// Shell lines that build a network inside a machine. It starts afresh at each boot, so they belong in a boot hook.

export interface Peer {
  /** Of its namespace, and of its port on the bridge, so at most 15 characters. */
  readonly name: string;
  readonly bridge: string;
  readonly mac?: string;
  /** Commands for `ip`, run in the peer once its eth0 is up. */
  readonly setup?: readonly string[];
}

const batch = (commands: readonly string[]): string => `/usr/sbin/ip -batch - <<END\n${commands.join("\n")}\nEND`;

/** The machine has `address`, with its prefix length, on it. The MAC is fixed, or it would change with the ports. */
export const addBridge = (name: string, address: string): string =>
  batch([`link add ${name} address 02:00:00:00:00:01 up type bridge`, `address add ${address} dev ${name}`]);

/** Another host on a bridge. It needs no process, and answers pings. Any field may be a shell variable. */
export function addPeer({ name, bridge, mac, setup = [] }: Peer): string {
  const far = `name eth0 ${mac ? `address ${mac} ` : ""}netns ${name}`;
  const outside = batch([`netns add ${name}`, `link add name ${name} master ${bridge} up type veth peer ${far}`]);
  // `ip netns exec` would have to mount /sys, which a machine may not.
  return `${outside}\n/usr/bin/nsenter --net=/run/netns/${name} ${batch(["link set lo up", "link set eth0 up", ...setup])}`;
}
