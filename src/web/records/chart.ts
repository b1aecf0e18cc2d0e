import { svg } from "../dom.ts";
import { isoOf, MINUTE, type Period, type Row, stamp, timeOf } from "./desk.ts";

const HEIGHT = 160;
const [LEFT, RIGHT, TOP, BOTTOM] = [44, 8, 12, 22];
const TICK_MINUTES = [5, 10, 15, 30, 60, 120, 180, 360, 720, 1440];
const LEAST_TICK_PIXELS = 70;

export interface Chart {
  readonly metric: string;
  /** Each has a time, a service and a value. */
  readonly rows: readonly Row[];
  readonly releases: readonly Row[];
  readonly period: Period;
  readonly stepMs: number;
  readonly width: number;
  colourOf(service: unknown): string;
  onPick(at: number): void;
}

/** To a figure whose half is a round one too. */
function roundedUp(value: number): number {
  const power = 10 ** Math.floor(Math.log10(value || 1));
  return power * ([1, 2, 3, 4, 6, 8].find((factor) => factor * power >= value) ?? 10);
}

/** A line for each service, and a mark for each release. */
export function chart({
  metric,
  rows,
  releases,
  period: { since, until },
  stepMs,
  width,
  colourOf,
  onPick,
}: Chart): SVGElement {
  const top = roundedUp(rows.reduce((most, { value }) => Math.max(most, Number(value)), 0));
  const pixelsPerMs = (width - LEFT - RIGHT) / (until - since);
  const x = (at: number): number => LEFT + (Math.max(since, Math.min(at, until)) - since) * pixelsPerMs;
  const y = (value: number): number => TOP + (HEIGHT - TOP - BOTTOM) * (1 - Math.max(0, value) / top);

  const rules = [0, top / 2, top].map((value) => [
    svg("line", { x1: LEFT, x2: width - RIGHT, y1: y(value), y2: y(value) }),
    svg(
      "text",
      { x: LEFT - 6, y: y(value) + 4 },
      value.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 3 }),
    ),
  ]);
  const tickMs = MINUTE * (TICK_MINUTES.find((minutes) => minutes * MINUTE * pixelsPerMs >= LEAST_TICK_PIXELS) ?? 2880);
  const ticks: SVGElement[] = [];
  for (let at = Math.ceil(since / tickMs) * tickMs; x(at) < width - 20; at += tickMs) {
    const time = isoOf(at).slice(11, 16);
    ticks.push(
      svg("text", { class: "tick", x: x(at), y: HEIGHT - 5 }, time === "00:00" ? isoOf(at).slice(5, 10) : time),
    );
  }
  const marks = releases.map(({ at, service, version, message }) =>
    svg(
      "path",
      { class: `release ${colourOf(service)}`, d: `M${x(timeOf(at)) - 4} 0h8l-4 7z` },
      svg("title", {}, `${stamp(at)} ${service} ${version}: ${message}`),
    ),
  );
  const lines = [...new Set(rows.map(({ service }) => service))].map((service) => {
    let last = Number.NEGATIVE_INFINITY;
    const moves = rows
      .filter((row) => row.service === service)
      .map(({ at, value }) => {
        // A step with no sample is a gap, which a line must not bridge.
        const verb = timeOf(at) - last > stepMs ? "M" : "L";
        last = timeOf(at);
        return `${verb}${x(last + stepMs / 2).toFixed(1)} ${y(Number(value)).toFixed(1)}h0`;
      });
    return svg("path", { class: `series ${colourOf(service)}`, d: moves.join("") }, svg("title", {}, service));
  });

  const frame = {
    class: "plot zooms",
    viewBox: `0 0 ${width} ${HEIGHT}`,
    role: "img",
    "aria-label": `${metric} over time`,
  };
  const made = svg("svg", frame, rules, ticks, lines, marks);
  made.addEventListener("click", ({ clientX }) => {
    const box = made.getBoundingClientRect();
    onPick(since + (((clientX - box.left) * width) / box.width - LEFT) / pixelsPerMs);
  });
  return made;
}
