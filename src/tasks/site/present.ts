// A machine's clock is the real one, so a site's past is dated back from the present.
export const [MINUTE, HOUR, DAY] = [60, 3600, 86_400];

/** The maintenance window ends at the present, and is why every service is young. */
export const WINDOW = 90 * MINUTE;

/** An edit by hand may be as old as the last reboot but one, and have done nothing until the last. */
export const editedWithin = (level: number): number => (level > 3 ? 6 * DAY : WINDOW);

let held: number | undefined;

/** The start of this hour, in seconds since 1970. */
export const present = (): number => held ?? Math.floor(Date.now() / 1000 / HOUR) * HOUR;

/** For whoever compares two incidents of one seed, and must not straddle an hour. */
export function holdPresent(at = present()): void {
  held = at;
}

/** As in "2026-03-14 09:26:53". */
export const stamp = (seconds: number): string => new Date(seconds * 1000).toISOString().slice(0, 19).replace("T", " ");

export const dateOf = (seconds: number): string => stamp(seconds).slice(0, 10);
