import { z } from "zod";
import { GymError } from "../protocol/errors.ts";
import { TaskInfo } from "../protocol/task-info.ts";
import { Address } from "./address.ts";
import { networkProblem, parseJson, patientFetch } from "./http.ts";
import { RemoteEnv, type RemoteOptions } from "./remote-env.ts";

const TASKS_TIMEOUT_S = 30;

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

export async function fetchTasks(url: string): Promise<TaskInfo[]> {
  const address = new Address(url);
  const route = address.route("/tasks");
  const headers = takeCredentials(route);
  const signal = AbortSignal.timeout(TASKS_TIMEOUT_S * 1000);
  const response = await patientFetch(route, { headers, signal }).catch((error: unknown) => {
    const why = signal.aborted ? `no reply within ${TASKS_TIMEOUT_S} s` : networkProblem(error);
    throw new GymError("FACTORY_ERROR", `Cannot reach ${address}: ${why}. Is the server running?`);
  });
  const refusal = address.refusal(response.status);
  if (refusal) throw refusal;
  const tasks = z.array(TaskInfo).safeParse(parseJson(await response.text())).data;
  if (response.ok && tasks) return tasks;
  const got = response.ok ? "something other than a list of tasks" : `HTTP ${response.status}`;
  throw new GymError("SESSION_ERROR", `${address} answered GET /tasks with ${got}. Is it a rootgym server's URL?`);
}

/** Moves `user:password@` from the URL into a header, as `ws` does for the socket. */
function takeCredentials(url: URL): Record<string, string> {
  if (!url.username && !url.password) return {};
  const credentials = Buffer.from(`${url.username}:${url.password}`).toString("base64");
  url.username = "";
  url.password = "";
  return { authorization: `Basic ${credentials}` };
}
