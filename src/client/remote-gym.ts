import { z } from "zod";
import { GymError, WireError } from "../protocol/errors.ts";
import { Row, type RowChoice } from "../protocol/splits.ts";
import { TaskInfo } from "../protocol/task-info.ts";
import { Address } from "./address.ts";
import { networkProblem, parseJson, patientFetch } from "./http.ts";
import { RemoteEnv, type RemoteOptions } from "./remote-env.ts";

const LIST_TIMEOUT_S = 30;

/** A gym on a server, used as one in this process is. It needs no Linux and no sandbox. */
export class RemoteGym {
  readonly #episodes: RemoteEnv[] = [];

  private constructor(
    private readonly url: string,
    private readonly options: RemoteOptions,
    readonly tasks: TaskInfo[],
  ) {}

  /** Fails at once if no gym answers at `url`. */
  static async open(url: string, options: RemoteOptions = {}): Promise<RemoteGym> {
    return new RemoteGym(url, options, await fetchTasks(url));
  }

  async rows(split: string, start: number, stop?: number, choice?: RowChoice): Promise<Row[]> {
    const reply = z.object({ tasks: z.array(Row) });
    return (await fetchList(this.url, "/rootgym/task_range", reply, { split, start, stop, ...choice })).tasks;
  }

  episode(): RemoteEnv {
    const episode = new RemoteEnv(this.url, this.options);
    this.#episodes.push(episode);
    return episode;
  }

  /** Frees the machines of this client's episodes, and leaves the server running. */
  async close(): Promise<void> {
    await Promise.all(this.#episodes.splice(0).map((episode) => episode.close()));
  }
}

export function fetchTasks(url: string): Promise<TaskInfo[]> {
  return fetchList(url, "/tasks", z.array(TaskInfo));
}

/** With a `body`, the request is a POST. */
async function fetchList<List>(url: string, path: `/${string}`, list: z.ZodType<List>, body?: object): Promise<List> {
  const address = new Address(url);
  const route = address.route(path);
  const headers = { ...takeCredentials(route), ...(body && { "content-type": "application/json" }) };
  const method = body ? "POST" : "GET";
  const signal = AbortSignal.timeout(LIST_TIMEOUT_S * 1000);
  const request = { method, headers, signal, body: body && JSON.stringify(body) };
  const response = await patientFetch(route, request).catch((error: unknown) => {
    const why = signal.aborted ? `no reply within ${LIST_TIMEOUT_S} s` : networkProblem(error);
    throw new GymError("FACTORY_ERROR", `Cannot reach ${address}: ${why}. Is the server running?`);
  });
  const refusal = address.refusal(response.status);
  if (refusal) throw refusal;
  const reply = parseJson(await response.text());
  const listed = list.safeParse(reply).data;
  if (response.ok && listed) return listed;
  const complaint = WireError.safeParse(reply).data;
  if (complaint?.code === "VALIDATION_ERROR") throw new GymError(complaint.code, complaint.message);
  const got = response.ok ? "something other than a list of tasks" : `HTTP ${response.status}`;
  throw new GymError(
    "SESSION_ERROR",
    `${address} answered ${method} ${path} with ${got}. Is it a rootgym server's URL?`,
  );
}

/** Moves `user:password@` from the URL into a header, as `ws` does for the socket. */
function takeCredentials(url: URL): Record<string, string> {
  if (!url.username && !url.password) return {};
  const credentials = Buffer.from(`${url.username}:${url.password}`).toString("base64");
  url.username = "";
  url.password = "";
  return { authorization: `Basic ${credentials}` };
}
