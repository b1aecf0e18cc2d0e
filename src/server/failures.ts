import { GymError, messageOf } from "../protocol/errors.ts";

export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new GymError("INVALID_JSON", `The request is not JSON: ${messageOf(error)}`);
  }
}

/** Anything but a GymError is a bug of ours: its stack goes to the operator, and not to the client. */
export function asGymError(error: unknown, log: (line: string) => void): GymError {
  if (error instanceof GymError) return error;
  log(`Unexpected error: ${error instanceof Error ? error.stack : String(error)}`);
  return new GymError("INTERNAL_ERROR", "The server failed. Its log has the cause.");
}
