// What the conductor is told to do, and which of it is a fault. Times are in seconds since 1970.
import type { Symptom } from "../ticket.ts";
import type { FaultKind } from "../world.ts";

export const [MINUTE, HOUR, DAY] = [60, 3600, 86_400];

interface Signed {
  readonly id: string;
  readonly author: string;
}

export type Step = { readonly at: number } & (
  | (Signed & { readonly do: "commit"; readonly message: string; readonly files: Record<string, string> })
  | (Signed & {
      readonly do: "configure";
      readonly owner: string;
      readonly name: string;
      readonly value: string | number;
    })
  | (Signed & { readonly do: "skew"; readonly holder: string; readonly copy: string; readonly expression?: string })
  | { readonly do: "release"; readonly service: string; readonly commit: string }
  | { readonly do: "advertise"; readonly field: string; readonly name: string; readonly promise: string }
  | { readonly do: "misread"; readonly fact: string; readonly expression?: string }
  | { readonly do: "restart" | "start"; readonly service: string }
  | { readonly do: "stop"; readonly service: string; readonly how: "stopped" | "hung" }
  | { readonly do: "flood"; readonly until: number; readonly requests_a_minute: number; readonly addresses: string[] }
);

/** Something done to the shop, as an answer would name it. */
export interface Deed {
  readonly kind: FaultKind;
  readonly component: string;
  /** Of its commit, change or import. */
  readonly id?: string;
}

/** The harm that a fault can do. */
export interface Reach {
  readonly signatures: readonly string[];
  /** Such as `coupon=hello3`: only to requests that make this choice. */
  readonly scope?: string;
}

export interface PlannedFault extends Deed, Reach {
  readonly begins: Step;
  /** A flood ends by itself. */
  readonly ends?: Step;
  /** The service in which it takes effect. */
  readonly service: string;
  /** Other names for it that are as true. */
  readonly also: readonly Deed[];
  readonly shape: string;
  readonly why: string;
}

/** Queues pass trouble from one service to another, so all that stalls, times out or is refused has one signature. */
export const UNAVAILABLE = "unavailable";

/** How long harm may outlast its fault, in a queue or a cache. */
export const AFTERMATH = 6 * MINUTE;

export const signatureOf = (symptom: Symptom, service: string): string =>
  symptom === "error" ? `crash in ${service}` : symptom === "slow" ? UNAVAILABLE : symptom;

/** Whether one harm could be the work of either. A request makes one choice of each field. */
export function mayBeConfused(one: Reach, other: Reach): boolean {
  const [field, otherField] = [one, other].map(({ scope }) => scope?.split("=")[0]);
  const areApart = field !== undefined && field === otherField && one.scope !== other.scope;
  return !areApart && one.signatures.some((signature) => other.signatures.includes(signature));
}
