"""A few steps of TRL's GRPO on a running `rootgym serve`. The defaults fit a CPU, and are too small to learn from."""

import argparse
import os
import tempfile
from typing import Any

from datasets import Dataset
from trl import GRPOConfig, GRPOTrainer

from rootgym import Gym
from rootgym.trl import environment_factory, environment_rows, masked, rollout_func, rollout_rows, rootgym_reward


def brevity(completion_ids: list[list[int]], **_: Any) -> list[float]:
    """A second reward, to show the masking. It also breaks ties in a group that repairs nothing."""
    return [-len(ids) / 100_000 for ids in completion_ids]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--url", default=os.environ.get("ROOTGYM_URL", "http://127.0.0.1:8000"), help="the server")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="a chat model")
    parser.add_argument("--tools", action="store_true", help="use TRL's tool loop; the chat template must have tools")
    parser.add_argument("--steps", type=int, default=3, help="optimizer steps")
    parser.add_argument("--group", type=int, default=4, help="rollouts of each incident")
    parser.add_argument("--tokens", type=int, default=400, help="for a whole rollout, command output included")
    parser.add_argument("--temperature", type=float, default=0.6, help="a small model rambles at 1")
    flags = parser.parse_args()

    gym = Gym(flags.url, max_steps=8, max_output_bytes=512)
    rows = gym.rows("train")
    adapter: dict[str, Any]
    if flags.tools:
        dataset = environment_rows(gym, rows)
        adapter = {"environment_factory": environment_factory(gym), "reward_funcs": [masked(brevity)]}
    else:
        dataset = rollout_rows(rows)
        adapter = {"rollout_func": rollout_func(gym), "reward_funcs": [rootgym_reward, masked(brevity)]}

    with tempfile.TemporaryDirectory() as output:
        config = GRPOConfig(
            output_dir=output,
            use_cpu=True,
            bf16=False,
            activation_checkpointing=False,
            max_steps=flags.steps,
            num_generations=flags.group,
            per_device_train_batch_size=1,
            gradient_accumulation_steps=flags.group,
            max_completion_length=flags.tokens,
            temperature=flags.temperature,
            # One reply may not use up the rollout.
            generation_kwargs={"max_new_tokens": max(1, flags.tokens // 4)},
            logging_steps=1,
            save_strategy="no",
            report_to="none",
        )
        GRPOTrainer(flags.model, args=config, train_dataset=Dataset.from_list(dataset), **adapter).train()


if __name__ == "__main__":
    main()
