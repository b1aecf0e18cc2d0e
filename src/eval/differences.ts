export interface Difference {
  /** A path such as "agent_config.model". */
  readonly name: string;
  readonly one: string;
  readonly other: string;
}

const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

const shown = (value: unknown): string => (value == null ? "not set" : JSON.stringify(value));

/** Where two JSON values part ways. Null and absent are the same. */
export function differences(one: unknown, other: unknown, name = ""): Difference[] {
  if (!isRecord(one) || !isRecord(other)) {
    return shown(one) === shown(other) ? [] : [{ name, one: shown(one), other: shown(other) }];
  }
  return Object.keys({ ...one, ...other }).flatMap((key) =>
    differences(one[key], other[key], name ? `${name}.${key}` : key),
  );
}
