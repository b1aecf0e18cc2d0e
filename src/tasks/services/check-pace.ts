// How long haproxy's health checks take to change their verdict. Read from its settings, since a clock would time the host.
import { demand } from "../../graders/criteria.ts";
import type { Probes } from "../../sandbox/machine.ts";
import { HAPROXY_CONFIG } from "./haproxy.ts";
import type { PoolMember } from "./pool.ts";

interface Pace {
  inter: number;
  fall: number;
  rise: number;
  fastinter?: number;
  downinter?: number;
}

const BUILT_IN: Pace = { inter: 2000, fall: 3, rise: 2 };
const UNIT_MS: Partial<Record<string, number>> = { us: 0.001, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };
const MOST_LINES = 1000;

const LINES = /^[ \t]*(defaults|backend|listen|default-server|server)(?!\S)(.*)/gm;
const SETTINGS = /[ \t](inter|fastinter|downinter|fall|rise)[ \t]+["']?(\d{0,9})(us|ms|[smhd])?/g;
/** With these the pace is set elsewhere, and only trying it tells. */
const INDIRECT = /\b(from|track|agent-check)[ \t]|^[ \t]*\.if\b/m;

/** A value that is not a plain number becomes 0, and so is never held against the machine. */
function amended(pace: Pace, line: string): Pace {
  const result = { ...pace };
  for (const [, name, digits, unit = ""] of line.matchAll(SETTINGS))
    result[name as keyof Pace] = Number(digits) * (UNIT_MS[unit] ?? 1);
  return result;
}

/** The members' checks are set to take one out, and to bring it back, within the time. */
export async function demandPromptChecks(
  { files }: Probes,
  members: readonly PoolMember[],
  withinMs: number,
): Promise<void> {
  const config = ((await files.text(HAPROXY_CONFIG)) ?? "").replace(/#.*/g, "");
  if (INDIRECT.test(config)) return;
  let [defaults, section, isInDefaults, count] = [BUILT_IN, BUILT_IN, false, 0];
  for (const [, keyword, rest = ""] of config.matchAll(LINES)) {
    demand(++count <= MOST_LINES, `${HAPROXY_CONFIG} is flooded.`);
    if (keyword === "server") {
      const member = members.find(({ port }) => rest.includes(`:${port}`));
      const { inter, fall, rise, fastinter = inter, downinter = inter } = amended(section, rest);
      const slowestMs = Math.max(inter + (fall - 1) * fastinter, downinter + (rise - 1) * fastinter);
      demand(!member || slowestMs <= withinMs, `The checks of ${member?.name} are too far apart.`);
    } else if (keyword === "default-server") {
      section = amended(section, rest);
      if (isInDefaults) defaults = section;
    } else {
      isInDefaults = keyword === "defaults";
      if (isInDefaults) defaults = BUILT_IN;
      section = defaults;
    }
  }
}
