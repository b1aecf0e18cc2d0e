import type { Probe } from "./script.ts";

/** The `round`th reading of every gauge, after a pause. */
export const gauges = (round: number, pauseS: number): Probe => ({
  call: ["gauges", String(pauseS), String(round)],
  bytes: 5000,
  seconds: Math.ceil(pauseS) + 4,
});

const MOST_TRENDS = 30;

/** The gauges that moved between readings, those that moved at every reading first. */
export function trends(readings: readonly (readonly string[])[]): string {
  const tables = readings
    .filter((lines) => lines.length > 0)
    .map((lines) => new Map(lines.map((line) => line.split("\t") as [string, string | undefined])));
  const names = new Set(tables.flatMap((table) => [...table.keys()]));
  names.delete("clock");
  const moved = [...names]
    .map((name) => {
      const values = tables.map((table) => table.get(name));
      // A process that came or went has no trend, and a socket state that is absent has a count of 0.
      const series = name.startsWith("TCP")
        ? values.map((value) => value ?? "0")
        : values.filter((value) => value !== undefined);
      return { name, series, moves: series.filter((value, at) => at > 0 && value !== series[at - 1]).length };
    })
    .filter(({ moves }) => moves > 0)
    .sort((one, other) => other.moves - one.moves);
  if (tables.length < 2) return "";
  const clocks = tables.map((table) => Number(table.get("clock")));
  const times = clocks.map((clock) => (clock - (clocks[0] ?? 0)).toFixed(1)).join(", ");
  const lines = moved
    .slice(0, MOST_TRENDS)
    .map(({ name, series }) => `${name}: ${series.map((value) => value || "none").join(" -> ")}`);
  return [`Read at ${times} s. A CPU tick is 10 ms.`, ...(lines.length > 0 ? lines : ["Nothing moved."])].join("\n");
}
