const MB = 1024 * 1024;

/** Room for four GRPO batches of 64. */
export const DEFAULT_MAX_EPISODES = 256;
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

/** The largest frame or body: OpenEnv's 16 MB, or the longest command with every byte escaped as \u00XX. */
export function maxMessageBytes(maxCommandBytes: number): number {
  return Math.max(16 * MB, 6 * maxCommandBytes + MB);
}
