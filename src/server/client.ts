import type { Quota } from "./limits.ts";

/** Whom a request comes from. */
export interface Client {
  readonly name: string;
  /** Only a visitor to a public server has one. */
  readonly quota?: Quota;
}

/** Whoever has the token, and everyone on a server that is neither public nor has one. */
export const OPERATOR: Client = { name: "operator" };
