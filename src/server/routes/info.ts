import { z } from "zod";
import { GymError } from "../../protocol/errors.ts";
import { Health, jsonSchema, Metadata, Schemas } from "../../protocol/http.ts";
import { ResetRequest } from "../../protocol/reset.ts";
import { State } from "../../protocol/state.ts";
import { Action, Briefing, Observation, StepResult } from "../../protocol/step.ts";
import { TaskInfo } from "../../protocol/task-info.ts";
import { DRAINING } from "../sessions/capacity.ts";
import { METRICS_MEDIA_TYPE } from "../sessions/monitor.ts";
import type { Route } from "./route.ts";

export const METADATA: Metadata = {
  name: "rootgym",
  description: "Linux troubleshooting: a ticket, and a root shell on a real machine that a task has poisoned",
  readme_content: null,
  // OpenEnv's validator reads a leading "1." as its openenv-http/1.x profile.
  version: "1.0.0",
  author: null,
  documentation_url: null,
};

/** OpenEnv merges `reward` and `done` into an observation before it checks one against the schema. */
const MergedObservation = Observation.extend(StepResult.omit({ observation: true }).partial().shape);

const SCHEMAS: Schemas = {
  action: jsonSchema(Action),
  observation: jsonSchema(MergedObservation),
  state: jsonSchema(State),
  reset: jsonSchema(ResetRequest),
  reset_observation: jsonSchema(MergedObservation.extend(Briefing.shape)),
};

export const INFO_ROUTES: readonly Route[] = [
  {
    method: "GET",
    path: "/tasks",
    summary: "The catalogue of tasks",
    reply: z.array(TaskInfo),
    handle: (_request, { gym }) => gym.tasks,
  },
  {
    method: "GET",
    path: "/health",
    summary: "Whether the server is up",
    reply: Health,
    handle: (): Health => ({ status: "healthy" }),
  },
  {
    method: "GET",
    path: "/ready",
    summary: "Like /health, but 503 once the server is draining",
    reply: Health,
    handle(_request, { capacity }): Health {
      if (capacity.isDraining) throw DRAINING;
      return { status: "healthy" };
    },
  },
  {
    method: "GET",
    path: "/metrics",
    summary: "Metrics for Prometheus",
    reply: z.string(),
    mediaType: METRICS_MEDIA_TYPE,
    handle({ client }, { monitor }) {
      if (client().quota) throw new GymError("UNAUTHORIZED", "On a public server, /metrics needs the token.");
      return monitor.metrics();
    },
  },
  {
    method: "GET",
    path: "/metadata",
    summary: "The environment's name and description",
    reply: Metadata,
    handle: () => METADATA,
  },
  {
    method: "GET",
    path: "/schema",
    summary: "JSON Schemas of actions, observations, state and reset options",
    reply: Schemas,
    handle: () => SCHEMAS,
  },
];
