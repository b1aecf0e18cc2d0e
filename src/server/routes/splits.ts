// OpenEnv's Task API.
import { z } from "zod";
import { GymError, messageOf, parse } from "../../protocol/errors.ts";
import { RangeRequest, Row, RowRequest, SplitInfo, SplitRequest } from "../../protocol/splits.ts";
import { type Split, splitNamed } from "../../tasks/catalogue/split.ts";
import { parseJson } from "../failures.ts";
import { METADATA } from "./info.ts";
import type { Route } from "./route.ts";

const ENV = METADATA.name;

function splitRoute<Body extends z.ZodType<{ split: string }>>(
  route: Pick<Route, "summary" | "reply"> & { name: string; body: Body },
  answer: (split: Split, request: z.output<Body>) => unknown,
): Route {
  return {
    ...route,
    method: "POST",
    path: `/${ENV}/${route.name}`,
    handle({ body }, { gym }) {
      const request = parse(route.body, parseJson(body), "body");
      return answer(splitNamed(gym.rules.splits ?? [], request.split), request);
    },
  };
}

export const SPLIT_ROUTES: readonly Route[] = [
  {
    method: "GET",
    path: "/list_environments",
    summary: "The one environment's name",
    reply: z.array(z.string()),
    handle: () => [ENV],
  },
  {
    method: "GET",
    path: `/${ENV}/splits`,
    summary: "The dataset's splits",
    reply: z.array(SplitInfo),
    handle: (_request, { gym }): SplitInfo[] => (gym.rules.splits ?? []).map(({ name, type }) => ({ name, type })),
  },
  splitRoute(
    {
      name: "num_tasks",
      summary: "How many rows a split has",
      body: SplitRequest,
      reply: z.object({ num_tasks: z.int() }),
    },
    (split) => ({ num_tasks: split.size }),
  ),
  splitRoute(
    { name: "task", summary: "One row of a split", body: RowRequest, reply: z.object({ task: Row }) },
    (split, { index }) => {
      try {
        return { task: split.row(index) };
      } catch (error) {
        throw new GymError("OUT_OF_RANGE", messageOf(error));
      }
    },
  ),
  splitRoute(
    {
      name: "task_range",
      summary: "Some rows of a split",
      body: RangeRequest,
      reply: z.object({ tasks: z.array(Row) }),
    },
    (split, { start, stop, ...choice }) => ({ tasks: split.rows(start, stop, choice) }),
  ),
  splitRoute(
    {
      name: "tasks",
      summary: "Every row of a split",
      body: SplitRequest,
      reply: z.object({ tasks: z.array(Row), env_name: z.string() }),
    },
    (split) => ({ tasks: split.rows(), env_name: ENV }),
  ),
];
