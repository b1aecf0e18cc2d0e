/** One network card. A machine's are eth0, eth1 and so on, in the order given. */
export interface Link {
  /** The links of one episode that name the same network are on one segment. */
  readonly network: string;
  /** IPv4, with its prefix length: "10.0.1.5/24". */
  readonly address: string;
  /** By destination, such as "default" or "10.0.2.0/24": the router to send through. */
  readonly routes?: Readonly<Record<string, string>>;
  /** Further addresses that it may come to hold, such as one that floats between two machines. */
  readonly floating?: readonly string[];
}

/** The switch's end of a link, which no machine can see or change. It lasts through a reboot. */
export interface PortState {
  readonly isUp: boolean;
  /** Longer frames vanish without a word. */
  readonly mtu: number;
}

export const hostPart = (address: string): string => address.split("/", 1)[0] ?? "";

/** For `ip -batch`. */
export const ipCommands = (links: readonly Link[]): string[] =>
  links.flatMap(({ address, routes = {} }, at) => [
    `address add ${address} dev eth${at}`,
    ...Object.entries(routes).map(([to, via]) => `route add ${to} via ${via}`),
  ]);
