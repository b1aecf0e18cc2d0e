import { GymError, messageOf } from "../protocol/errors.ts";
import { MOST_NESTING, nestsDeeperThan } from "../protocol/nesting.ts";

export function parseJson(text: string): unknown {
  if (nestsDeeperThan(MOST_NESTING, text))
    throw new GymError("INVALID_JSON", `The request nests arrays and objects more than ${MOST_NESTING} deep.`);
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
