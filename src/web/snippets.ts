export interface Snippet {
  readonly name: string;
  readonly about: string;
  readonly code: string;
}

interface Target {
  /** With no token in it, and no slash at its end. */
  readonly url: string;
  readonly task: string;
  readonly needsToken: boolean;
}

const forShell = (text: string): string => `'${text.replaceAll("'", "'\\''")}'`;

export function snippetsFor({ url, task, needsToken }: Target): Snippet[] {
  const pythonUrl = needsToken ? `${JSON.stringify(`${url}/t/`)} + os.environ["ROOTGYM_TOKEN"]` : JSON.stringify(url);
  const imports = needsToken ? "import os\n\n" : "";
  const mcp = {
    type: "http",
    url: `${url}/mcp?${new URLSearchParams({ task, seed: "7" })}`,
    headers: needsToken ? { Authorization: "Bearer ${ROOTGYM_TOKEN}" } : undefined,
  };
  return [
    {
      name: "curl",
      about: "HTTP keeps state, so three requests make an episode.",
      code: `url=${forShell(url)}${needsToken ? "/t/$ROOTGYM_TOKEN" : ""}
post() { curl -s "$url/$1" -H 'content-type: application/json' -d "$2"; echo; }

post reset ${forShell(`{"task": ${JSON.stringify(task)}, "seed": 7}`)}
post step '{"action": {"command": "sv status /etc/service/*"}}'
post step '{"action": {"command": "submit"}}'`,
    },
    {
      name: "Python",
      about: "OpenEnv's own client: pip install openenv",
      code: `${imports}from openenv.core.generic_client import GenericEnvClient

with GenericEnvClient(base_url=${pythonUrl}).sync() as env:
    print(env.reset(task=${JSON.stringify(task)}, seed=7).observation["ticket"])
    print(env.step({"command": "sv status /etc/service/*"}).observation["stdout"])
    print(env.step({"command": "submit"}).reward)`,
    },
    {
      name: "TRL",
      about: "GRPO with your model and config. In a checkout: pip install './client/python[trl]'",
      code: `${imports}from datasets import Dataset
from trl import GRPOTrainer

from rootgym import Gym
from rootgym.trl import rollout_func, rollout_rows, rootgym_reward

gym = Gym(${pythonUrl}, max_steps=15, max_output_bytes=2048)
dataset = Dataset.from_list(rollout_rows(gym.rows("train")))
GRPOTrainer(model, rootgym_reward, config, dataset, rollout_func=rollout_func(gym)).train()`,
    },
    {
      name: "MCP",
      about: "Gives a coding agent the tools bash and submit. Switch off its own shell and file tools.",
      code: JSON.stringify({ mcpServers: { rootgym: mcp } }, null, 2),
    },
  ];
}
