import type { Agent, IncidentId, Move, Usage } from "../inference/agent.ts";
import type { Watcher } from "../inference/loop.ts";
import { renderOutput } from "../inference/render.ts";
import type { PlayedStep } from "../inference/result.ts";
import { TOOLS } from "../protocol/prompt.ts";
import type { Briefing } from "../protocol/step.ts";
import { ATIF_VERSION, type Step, type Trajectory } from "./atif.ts";
import type { Result, Run } from "./format.ts";

const NOTHING_USED: Usage = { model_calls: 0, prompt_tokens: 0, completion_tokens: 0, format_errors: 0 };

/** Writes down one episode as ATIF steps while it is played. */
export class Recorder implements Watcher {
  /** Plays as the given agent does, and lets the recorder see what each move used up. */
  readonly agent: Agent;
  readonly #steps: Step[] = [];
  #usage = NOTHING_USED;
  #accountedFor = NOTHING_USED;
  #lastMove: Step | undefined;

  constructor(agent: Agent) {
    this.agent = {
      name: agent.name,
      get config() {
        return agent.config;
      },
      play: (opening) => {
        this.#usage = opening.usage;
        return agent.play(opening);
      },
    };
  }

  started(_incident: IncidentId, { system_prompt, ticket }: Briefing): void {
    this.#add({ source: "system", message: system_prompt });
    this.#add({ source: "user", message: ticket });
  }

  /** Before its answer, so that a command which loses the episode is on record. */
  moved({ action, message = "", reasoning }: Move, step: number): void {
    const call = { tool_call_id: callId(step), function_name: "bash", arguments: action };
    this.#lastMove = this.#add({
      source: "agent",
      message,
      reasoning_content: reasoning,
      tool_calls: [call],
      ...this.#newlyUsed(),
    });
  }

  answered({ output, reward }: PlayedStep, done: boolean): void {
    if (!this.#lastMove) return;
    const answer = { source_call_id: callId(output.step), content: renderOutput(output), extra: output };
    this.#lastMove.observation = { results: [answer] };
    this.#lastMove.extra = { reward, done };
  }

  noticed(text: string, said?: string, reasoning?: string): void {
    if (said === undefined) this.#add({ source: "system", message: text });
    else
      this.#add({
        source: "agent",
        message: said,
        reasoning_content: reasoning,
        observation: { results: [{ content: text }] },
        ...this.#newlyUsed(),
      });
  }

  finish(run: Run, result: Result): Trajectory {
    if (result.error) this.noticed(`The episode failed, and has no score. ${result.error.message}`);
    const { model, reply_format } = result.agent_config;
    return {
      schema_version: ATIF_VERSION,
      session_id: run.id,
      trajectory_id: `${run.id}/${result.id}`,
      agent: {
        name: run.config.agent,
        version: run.sittings.at(-1)?.rootgym ?? "",
        ...(typeof model === "string" && { model_name: model }),
        ...(reply_format === "tools" && {
          tool_definitions: TOOLS.map((tool) => ({ type: "function", function: tool })),
        }),
      },
      steps: this.#steps,
      final_metrics: {
        total_prompt_tokens: result.usage.prompt_tokens,
        total_completion_tokens: result.usage.completion_tokens,
        total_steps: this.#steps.length,
      },
      extra: { task_id: result.task, reward: result.score, correct: result.solved, result },
    };
  }

  #add(fields: Partial<Step> & Pick<Step, "source" | "message">): Step {
    const step = { step_id: this.#steps.length + 1, timestamp: new Date().toISOString(), ...fields };
    this.#steps.push(step);
    return step;
  }

  /** ATIF forbids metrics on a step that asked no model. */
  #newlyUsed(): Pick<Step, "llm_call_count" | "metrics"> {
    const before = this.#accountedFor;
    this.#accountedFor = { ...this.#usage };
    const more = (what: keyof Usage): number => this.#usage[what] - before[what];
    if (more("model_calls") === 0) return { llm_call_count: 0 };
    const metrics = { prompt_tokens: more("prompt_tokens"), completion_tokens: more("completion_tokens") };
    return { llm_call_count: more("model_calls"), metrics };
  }
}

const callId = (step: number): string => `step-${step}`;
