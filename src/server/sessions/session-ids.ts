import { invalid, parse } from "../../protocol/errors.ts";
import { SessionId } from "../../protocol/http.ts";
import type { Client } from "../client.ts";
import { LEAST_PUBLIC_ID_LENGTH } from "../limits.ts";

/** A random id has about twice as many; a run, a repeat or a padded counter has a handful. */
const LEAST_DISTINCT_STEPS = 8;

/** No client can name it, since a SessionId holds no space. */
export function defaultSessionId({ name }: Client): string {
  return `default of ${name}`;
}

export function isNameable(id: string): boolean {
  return SessionId.safeParse(id).success;
}

/** Whoever knows a session's id has its shell, so among strangers the id must be a secret. */
export function chosenSessionId(given: unknown, isPublic: boolean, field = "X-Session-Id"): string {
  const id = parse(SessionId, given, field);
  if (!isPublic || !isGuessable(id)) return id;
  const advice = `Use ${LEAST_PUBLIC_ID_LENGTH} or more random characters, such as a UUID`;
  throw invalid(field, `is too easy to guess for a public server. ${advice}`);
}

/** Only the console can name it, so no step or reset reaches a machine behind the back of the person at it. */
export function consoleSessionId(given: unknown): string {
  return `console ${chosenSessionId(given, true, "session_id")}`;
}

function isGuessable(id: string): boolean {
  const steps = Array.from(id.slice(1), (character, before) => character.charCodeAt(0) - id.charCodeAt(before));
  return id.length < LEAST_PUBLIC_ID_LENGTH || new Set(steps).size < LEAST_DISTINCT_STEPS;
}
