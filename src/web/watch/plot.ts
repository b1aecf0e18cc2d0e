import type { WatchedEpisode } from "../../protocol/console.ts";
import { svg } from "../dom.ts";

const HEIGHT = 130;
const [LEFT, RIGHT, MARGIN] = [30, 8, 10];
export const MEAN_OF = 20;

export const mean = (values: readonly number[]): number =>
  values.reduce((sum, value) => sum + value, 0) / values.length;

/** A dot for each graded episode, the latest on the right, and their moving mean. */
export function scorePlot(graded: readonly WatchedEpisode[], width: number): SVGElement {
  const scores = graded.map(({ score }) => score ?? 0);
  const x = (at: number): number => LEFT + ((width - LEFT - RIGHT) * (at + 0.5)) / Math.max(scores.length, 1);
  const y = (score: number): number => MARGIN + (HEIGHT - 2 * MARGIN) * (1 - score);
  const rule = (score: number): SVGElement[] => [
    svg("line", { x1: LEFT, x2: width - RIGHT, y1: y(score), y2: y(score) }),
    svg("text", { x: LEFT - 8, y: y(score) + 4 }, score),
  ];
  const points = scores.map((_, at) => `${x(at)},${y(mean(scores.slice(Math.max(0, at + 1 - MEAN_OF), at + 1)))}`);
  const r = Math.max(1.5, Math.min(4, width / scores.length / 2));
  const dot = ({ task, seed, score, outcome }: WatchedEpisode, at: number): SVGElement =>
    svg(
      "circle",
      { class: outcome, cx: x(at), cy: y(score ?? 0), r },
      svg("title", {}, `${task}, seed ${seed}: ${score}`),
    );
  const frame = {
    class: "plot",
    viewBox: `0 0 ${width} ${HEIGHT}`,
    role: "img",
    "aria-label": `The last ${scores.length} scores`,
  };
  return svg("svg", frame, [0, 0.5, 1].map(rule), svg("polyline", { points: points.join(" ") }), graded.map(dot));
}
