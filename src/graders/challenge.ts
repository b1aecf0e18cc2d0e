import { randomBytes } from "node:crypto";

/** A word that no machine could have prepared an answer to. Keep it out of details, which must repeat. */
export function challenge(): string {
  return randomBytes(8).toString("hex");
}
