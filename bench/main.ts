import { availableParallelism, cpus, loadavg, release } from "node:os";
import type { EpisodeTimes } from "./episodes.ts";
import { median, table } from "./figures.ts";
import { benchNative } from "./native.ts";

const COLUMNS = ["reset", "step", "untouched", "solved"] as const;

function row(label: string, times: readonly EpisodeTimes[]): (string | number)[] {
  return [label, ...COLUMNS.map((column) => median(times.map((time) => time[column])))];
}

console.log(
  `${availableParallelism()} × ${cpus()[0]?.model}, Linux ${release()}, Node ${process.version}, load ${loadavg()[0]?.toFixed(1)}\n`,
);
const native = await benchNative();
const tasks = [...new Set(native.map(({ task }) => task))];
const HEADER = ["Reset", "Step", "Grading, untouched", "Grading, solved"];
console.log(
  table(
    ["Median ms, native", ...HEADER],
    tasks.map((id) =>
      row(
        id,
        native.filter(({ task }) => task === id),
      ),
    ),
  ),
);
