import { lookup } from "node:dns/promises";
import { InvalidArgumentError, Option } from "commander";
import { messageOf } from "../../protocol/errors.ts";
import { LOOPBACK, Subnets } from "../../server/access/addresses.ts";
import { parseOrigin } from "../../server/access/origins.ts";
import type { ProxyTrust } from "../../server/access/proxies.ts";
import { Token } from "../../server/access/token.ts";
import { DEFAULT_EPISODES_PER_CLIENT, PUBLIC_LIMITS, visitorQuota } from "../../server/limits.ts";
import type { AccessOptions } from "../../server/server.ts";
import { integer } from "../shared/options.ts";

const TOKEN_VARIABLE = "ROOTGYM_TOKEN";
const MOST_PROXIES = 16;

export interface AccessFlags {
  readonly host: string;
  readonly token?: string;
  readonly trustedNetwork?: boolean;
  readonly public?: boolean;
  readonly tokenOrQuota?: boolean;
  readonly maxEpisodesPerClient?: number;
  readonly trustProxy?: ProxyTrust;
  readonly allowOrigin?: readonly string[];
}

/** What --public makes of the flags that are not given. */
const PUBLIC_DEFAULTS = {
  sandbox: "vm",
  idleTimeout: PUBLIC_LIMITS.idle_timeout_s,
  maxCommandBytes: PUBLIC_LIMITS.max_command_bytes,
};

export const ACCESS_FLAGS = [
  // It has no parser, because Commander quotes a value that its parser refuses.
  new Option("--token <token>", "a password, sent as a bearer header or in the path prefix /t/<token>/").env(
    TOKEN_VARIABLE,
  ),
  new Option("--trusted-network", "listen beyond loopback with no token: anyone who can connect gets a machine"),
  new Option("--public", "let strangers play, in a vm and within limits that the token, if any, lifts").implies(
    PUBLIC_DEFAULTS,
  ),
  new Option(
    "--token-or-quota",
    "with a token, let in only those who have it; with none, anyone, within the quota of --public",
  ).conflicts(["public", "trustedNetwork"]),
  new Option(
    "--max-episodes-per-client <n>",
    `under a quota, machines for one address (default: ${DEFAULT_EPISODES_PER_CLIENT})`,
  ).argParser(integer(1, 10_000)),
  new Option("--trust-proxy [proxies]", "believe X-Forwarded-For: the number of proxies in front, or their subnets")
    .preset("1")
    .argParser(proxyTrust),
  new Option("--allow-origin <origin>", "let this site's pages in; may be repeated").argParser(addOrigin),
];

/** Refuses to expose the server by accident. */
export async function accessOptions(flags: AccessFlags): Promise<AccessOptions> {
  // No program that the server starts should inherit it.
  delete process.env[TOKEN_VARIABLE];
  const token = flags.token === undefined ? undefined : new Token(flags.token);
  const isPublic = flags.public || (flags.tokenOrQuota && !token);
  if (flags.maxEpisodesPerClient !== undefined && !flags.public && !flags.tokenOrQuota) {
    throw new Error(
      "--max-episodes-per-client needs --public or --token-or-quota: no other server tells its clients apart.",
    );
  }
  if (!(await isLoopback(flags.host)) && !token && !isPublic) {
    const risk = `anyone who can reach ${flags.host} gets a root shell in a machine, with no password`;
    const choices = `Set ${TOKEN_VARIABLE} or --token, or add --trusted-network or --public if that is what you want.`;
    if (!flags.trustedNetwork) throw new Error(`--host: ${risk}. ${choices}`);
    console.error(`Warning: ${risk}.`);
  }
  const quota = isPublic ? visitorQuota(flags.maxEpisodesPerClient) : undefined;
  return { token, quota, trustProxy: flags.trustProxy, allowedOrigins: flags.allowOrigin };
}

/** For the start-up line. */
export function describeAccess({ token, quota }: AccessOptions): string {
  if (!quota) return token ? "token required" : "no token";
  return `public, ${quota.episodes} for each client${token ? " without the token" : ""}`;
}

async function isLoopback(host: string): Promise<boolean> {
  // To `listen`, an empty host means every address.
  if (host === "") throw new Error("--host: expected an address or a name.");
  const addresses = await lookup(host, { all: true }).catch((error) => {
    throw new Error(`--host: cannot resolve ${host}: ${messageOf(error)}`);
  });
  return addresses.every(({ address }) => LOOPBACK.has(address));
}

function proxyTrust(text: string): ProxyTrust {
  if (/^\d+$/.test(text)) return integer(1, MOST_PROXIES)(text);
  return asArgument(() => new Subnets(text.split(",").map((subnet) => subnet.trim())));
}

function addOrigin(text: string, earlier: readonly string[] = []): string[] {
  return [...earlier, asArgument(() => parseOrigin(text))];
}

function asArgument<T>(parse: () => T): T {
  try {
    return parse();
  } catch (error) {
    throw new InvalidArgumentError(messageOf(error));
  }
}
