const MB = 1024 * 1024;

export const DEFAULT_KEEPALIVE_S = 20;

/** Sessions that hold no machine, beyond which the least recently used is forgotten. */
export const SPARE_SESSIONS = 1024;
/** Requests of one session that may wait their turn. */
export const MOST_WAITING_REQUESTS = 64;
/** Replies that a socket's peer has not read, beyond which it is not served until it reads. */
export const MOST_UNSENT_BYTES = MB;
/** The `request_id`s remembered for an episode, and the size of the replies kept for them. */
export const MOST_REQUEST_IDS = 1024;
export const MOST_REPLAY_BYTES = MB;

/** How long a reset on a full server waits for a machine that is already being destroyed. */
export const SLOT_WAIT_MS = 10_000;
/** How long a client may take to send an HTTP request. */
export const REQUEST_ARRIVAL_MS = 60_000;
/** How long a stopping server waits for its clients to take their last replies. */
export const GOODBYE_MS = 2000;

/** How long a drained server stays for a trainer to collect the verdict of an episode that a tool call ended. */
export const DRAIN_LINGER_MS = 2000;

export const LEAST_TOKEN_LENGTH = 16;
export const MOST_TOKEN_LENGTH = 256;
/** Of an `X-Session-Id` on a public server: 128 bits in base64. */
export const LEAST_PUBLIC_ID_LENGTH = 22;

export const DEFAULT_EPISODES_PER_CLIENT = 2;
/** Visitors walk away without closing, and what they send is held in the server's memory. */
export const PUBLIC_LIMITS = { idle_timeout_s: 5 * 60, max_command_bytes: 64 * 1024 };

/** What one visitor to a public server may hold at once. */
export interface Quota {
  readonly episodes: number;
  /** With a machine or without. */
  readonly sessions: number;
  /** HTTP requests under way, and WebSockets. */
  readonly requests: number;
  /** TCP connections, even silent ones. There are more than requests, so that a refusal can be heard. */
  readonly connections: number;
}

export function visitorQuota(episodes = DEFAULT_EPISODES_PER_CLIENT): Quota {
  const sessions = episodes + 14;
  return { episodes, sessions, requests: 2 * sessions, connections: 8 * sessions };
}

/** The largest frame or body: the longest command with every byte escaped as \u00XX or, among friends, OpenEnv's 16 MB. */
export function maxMessageBytes(maxCommandBytes: number, isPublic: boolean): number {
  return Math.max(isPublic ? 0 : 16 * MB, 6 * maxCommandBytes + MB);
}
