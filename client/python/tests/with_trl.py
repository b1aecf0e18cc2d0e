"""Both adapters under the real GRPOTrainer. The model is tiny and its replies are scripted, so rewards are known."""

import json
import tempfile
import unittest
from typing import Any

from datasets import Dataset
from support import HARM, HARMED, IDLE, INCIDENT, REPAIR, SOLVED, URL, Relay, block
from transformers import AutoModelForCausalLM, AutoTokenizer, LlamaConfig
from transformers.utils import get_json_schema
from trl import GRPOConfig, GRPOTrainer
from trl.chat_template_utils import qwen2_5_chat_template

from rootgym import TOOLS, Gym
from rootgym.background import wait
from rootgym.trl import environment_factory, environment_rows, masked, rollout_func, rollout_rows, rootgym_reward


def call(command: object) -> str:
    return f"<tool_call>\n{json.dumps({'name': 'bash', 'arguments': {'command': command}})}\n</tool_call>"


def zero(prompts: list[object], **_: object) -> list[float]:
    return [0.0] * len(prompts)


class RealTrainer(unittest.TestCase):
    def setUp(self) -> None:
        self.relay = Relay()
        self.gym = Gym(wait(self.relay.open()))
        self.addCleanup(wait, self.relay.close())

    def train(self, rows: list[dict[str, Any]], rounds: list[list[str]], **adapter: object) -> list[str]:
        """One step, in which the newest relayed episode is lost. Gives what the model saw in the last round."""
        tokenizer = AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")
        tokenizer.chat_template = qwen2_5_chat_template
        shape = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
        model = AutoModelForCausalLM.from_config(LlamaConfig(vocab_size=len(tokenizer), **shape))
        config = GRPOConfig(
            output_dir=self.enterContext(tempfile.TemporaryDirectory()),
            **{"use_cpu": True, "bf16": False, "report_to": "none", "save_strategy": "no", "max_steps": 1},
            **{"num_generations": 4, "per_device_train_batch_size": 4, "max_completion_length": 900},
            scale_rewards="none",
        )
        trainer = GRPOTrainer(
            model, args=config, train_dataset=Dataset.from_list(rows), processing_class=tokenizer, **adapter
        )
        seen: list[str] = []

        def generate(histories: list[list[int]], *_: object, **__: object) -> tuple[list[list[int]], None, None]:
            if not seen and self.relay.clients:
                wait(self.relay.cut())
            seen[:] = tokenizer.batch_decode(histories)
            return [tokenizer.encode(reply + tokenizer.eos_token) for reply in rounds.pop(0)], None, None

        trainer._generate_single_turn = generate
        trainer.train()
        self.advantages: list[float] = list(trainer._logs["advantages"])
        return seen

    def assert_advantages(self, rewards: list[float | None]) -> None:
        graded = [each for each in rewards if each is not None]
        for advantage, reward in zip(self.advantages, rewards, strict=True):
            self.assertAlmostEqual(advantage, 0 if reward is None else reward - sum(graded) / len(graded), places=5)

    def test_the_tool_schemas_are_those_of_inference(self) -> None:
        environment = environment_factory(self.gym)()
        self.assertEqual([get_json_schema(each)["function"] for each in (environment.bash, environment.submit)], TOOLS)

    def test_environment_factory(self) -> None:
        mischief = "\n".join(map(call, (HARM, 7, "a\0b", "\ud800", "submit", "true")))
        rounds = [["\n".join(map(call, REPAIR)), mischief, call(HARM), call("true")], ["Done."] * 4]
        rows = environment_rows(self.gym, [INCIDENT])
        seen = self.train(rows, rounds, environment_factory=environment_factory(self.gym), reward_funcs=masked(zero))
        self.assert_advantages([SOLVED, HARMED, HARMED, None])
        self.assertIn("<|im_start|>user\nTicket:\n", seen[0])
        self.assertIn("Submitted. The episode is over.", seen[1])

    def test_rollout_func(self) -> None:
        rounds = [[block("\n".join(REPAIR))] * 4, ["submit"] * 3]
        adapter = {"rollout_func": rollout_func(self.gym), "reward_funcs": [rootgym_reward, masked(zero)]}
        seen = self.train(rollout_rows([INCIDENT]), rounds, **adapter)
        # Had the lost episode counted as 0, the others would stand out.
        self.assertEqual([round(each, 5) for each in self.advantages], [0] * 4)
        self.assertRegex(seen[0], r"```<\|im_end\|>\n<\|im_start\|>user\nexit code: 0\n[\s\S]*assistant\n\Z")

    def test_rollout_func_ranks_harm_last(self) -> None:
        self.gym = Gym(URL)
        rounds = [[block("\n".join(REPAIR)), block(HARM), "submit", "submit no fault"], ["submit"] * 2]
        self.train(rollout_rows([INCIDENT]), rounds, rollout_func=rollout_func(self.gym), reward_funcs=rootgym_reward)
        self.assert_advantages([SOLVED, HARMED, IDLE, IDLE])


if __name__ == "__main__":
    unittest.main()
