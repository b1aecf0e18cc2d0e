import { z } from "zod";
import { invalid } from "../../protocol/errors.ts";
import type { ShellTool } from "../../protocol/step.ts";
import { CODE_TOOLS } from "./code-tools.ts";
import { METRIC_TOOLS } from "./metric-tools.ts";
import { Records, type Sight } from "./records.ts";
import { showing } from "./row-search.ts";
import type { DeskResult, DeskTool } from "./tool.ts";
import { TRACE_TOOLS } from "./trace-tools.ts";

export const DESK_TOOLS: readonly DeskTool[] = [...METRIC_TOOLS, ...TRACE_TOOLS, ...CODE_TOOLS];

/** With dashboards only, an agent has no code, and gets its metrics from Prometheus. */
const DASHBOARD_TOOLS = [
  ...METRIC_TOOLS.filter(({ name }) => ["overview", "list_alerts"].includes(name)),
  ...TRACE_TOOLS,
];

export function toolNamed(name: string, tools = DESK_TOOLS): DeskTool {
  const found = tools.find((tool) => tool.name === name.replaceAll("-", "_"));
  if (found) return found;
  const names = tools.map((tool) => tool.name).join(", ");
  throw invalid("tool", `there is no tool ${JSON.stringify(name.slice(0, 80))}. There are: ${names}`);
}

let shellTools: ShellTool[] | undefined;

/** The tools as a briefing offers them. */
export function deskTools(tools = DESK_TOOLS): ShellTool[] {
  shellTools ??= DESK_TOOLS.map(({ name, description, parameters }) => {
    const { $schema: _dialect, ...schema } = z.toJSONSchema(parameters, { io: "input" });
    return { name, description, parameters: schema, command: `desk ${name}` };
  });
  return shellTools.filter(({ name }) => tools.some((tool) => tool.name === name));
}

/** The read-only tools over one world, as it stood at one time. It holds no key. */
export class Desk {
  /** In microseconds since 1970. Nothing later exists. */
  readonly nowUs: number;
  readonly sight: Sight;
  /** Those that the agent has. `ask` has them all. */
  readonly tools: readonly DeskTool[];
  readonly #records: Records;

  constructor(path: string, { cut_us, hides_releases, dashboards_only }: Sight) {
    this.nowUs = cut_us;
    this.sight = { cut_us, hides_releases, dashboards_only };
    this.tools = dashboards_only ? DASHBOARD_TOOLS : DESK_TOOLS;
    this.#records = new Records(path, this.sight);
  }

  /** Rejects with a GymError if the question is at fault. */
  async ask(tool: string, given: unknown = {}): Promise<DeskResult> {
    return toolNamed(tool).run(this.#records, given);
  }

  /** The same, with only the rows that show every word of `text`. It is for the console. */
  async search(tool: string, given: unknown, text: string): Promise<DeskResult> {
    return toolNamed(tool).run(this.#records, given, showing(tool, text));
  }
}
