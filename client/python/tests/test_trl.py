"""The adapters, called as TRL calls them. with_trl.py puts them under the real trainer."""

import asyncio
import inspect
import pickle
import unittest
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any

from support import HARM, HARMED, IDLE, INCIDENT, NO_RETRIES, REPAIR, SMALL_URL, SOLVED, URL, Relay, block

from rootgym import TOOLS, Gym, GymError
from rootgym.background import wait
from rootgym.prompt import Message
from rootgym.tokens import Tokens
from rootgym.trl import (
    RootgymEnv,
    environment_factory,
    environment_rows,
    masked,
    rollout_func,
    rollout_rows,
    rootgym_reward,
)

END = "\x03"


class Characters:
    """A tokenizer with one token for each character."""

    def apply_chat_template(self, messages: Sequence[Message], **_: object) -> str:
        return "".join(f"<{each['role']}>{each['content']}{END}" for each in messages) + "<assistant>"

    def encode(self, text: str, **_: object) -> list[int]:
        return list(map(ord, text))

    def decode(self, ids: Sequence[int], skip_special_tokens: bool = False) -> str:
        return "".join(map(chr, ids)).replace(END, "" if skip_special_tokens else END)


def trainer_of(generate: Callable[[list[list[int]]], list[str]]) -> SimpleNamespace:
    def single_turn(histories: list[list[int]], *_: object, **__: object) -> tuple[list[list[int]], None, None]:
        return [Characters().encode(reply) for reply in generate(histories)], None, None

    return SimpleNamespace(
        _generate_single_turn=single_turn,
        processing_class=Characters(),
        model=SimpleNamespace(config=SimpleNamespace(get_text_config=object)),
        max_completion_length=5000,
        eos_token_ids=[ord(END)],
        chat_template_kwargs={},
        use_vllm=False,
    )


def ones(prompts: Sequence[object], **_: object) -> list[float]:
    return [1.0] * len(prompts)


async def ones_later(prompts: Sequence[object], **_: object) -> list[float]:
    return ones(prompts)


class Environment(unittest.TestCase):
    def test_only_the_tools_are_public(self) -> None:
        public = [name for name, _ in inspect.getmembers(RootgymEnv) if not name.startswith("_")]
        self.assertEqual(public, ["bash", "get_reward", "reset", "submit"])
        for tool in TOOLS:
            doc = inspect.getdoc(getattr(RootgymEnv, tool["name"]))
            [(name, schema)] = tool["parameters"]["properties"].items()
            self.assertEqual(doc, f"{tool['description']}\n\nArgs:\n    {name}: {schema['description']}")

    def test_an_instance_is_reused_and_holds_one_slot(self) -> None:
        gym = Gym(SMALL_URL)
        [row] = environment_rows(gym, [INCIDENT])
        environment = environment_factory(gym)()
        self.assertIn(row["prompt"][0]["content"] + "\n\nTicket:\n", environment.reset(**INCIDENT))
        self.assertRegex(environment.reset(**row), "^Ticket:\n")
        asyncio.run(environment.bash(HARM))
        self.assertEqual([environment.get_reward(), environment.get_reward()], [HARMED, HARMED])
        self.assertRaises(GymError, environment.reset, task="nothing")
        self.assertRaisesRegex(RuntimeError, "Reset first", environment.get_reward)

    def test_what_a_trainer_sends_to_another_process_can_be_pickled(self) -> None:
        gym = Gym(SMALL_URL)
        wait(wait(gym.start(INCIDENT)).finish())
        factory, reward, later = pickle.loads(
            pickle.dumps([environment_factory(gym), masked(ones), masked(ones_later)])
        )
        environment = factory()
        environment.reset(**INCIDENT)
        self.assertEqual((reward(prompts="a", environments=[environment]), environment.get_reward()), ([1], IDLE))
        self.assertEqual((reward.__name__, inspect.iscoroutinefunction(later)), ("ones", True))

    def test_other_rewards_are_masked_with_a_lost_episode(self) -> None:
        relay = Relay()
        factory = environment_factory(Gym(wait(relay.open())))
        self.addCleanup(wait, relay.close())
        environments = [factory(), factory()]
        for each in environments:
            each.reset(**INCIDENT)
        wait(relay.cut(0))
        columns: dict[str, Any] = {"prompts": "abc", "environments": [*environments, object()]}
        self.assertEqual(masked(ones)(**columns), [None, 1, 1])
        self.assertEqual(asyncio.run(masked(ones_later)(**columns)), [None, 1, 1])
        self.assertEqual([each.get_reward() for each in environments], [None, IDLE])


class Rollouts(unittest.TestCase):
    def test_a_batch_is_graded_however_each_rollout_ends(self) -> None:
        rounds = [
            [*(block(each) + END for each in (REPAIR[0], HARM, "seq 9999")), block(HARM) + " " * 5000 + END],
            [block("\n".join(["true", *REPAIR[1:]])) + END, "submit" + END],
            ["submit" + END],
        ]
        script = iter(rounds)
        prompts = [row["prompt"] for row in rollout_rows([INCIDENT] * 4)]
        output = rollout_func(Gym(URL))(prompts, trainer_of(lambda _: next(script)))
        self.assertEqual(rootgym_reward(**output), [SOLVED, HARMED, IDLE, IDLE])

        decode = Characters().decode
        self.assertNotIn("ssh-strictmodes", decode(output["prompt_ids"][0]))
        shown = f"<user>exit code: 0\ndirectory: /root\nsteps left: 29\n(no output){END}<assistant>"
        self.assertEqual(decode(output["completion_ids"][1]), rounds[0][1] + shown + rounds[1][1])
        self.assertEqual(output["env_mask"][1], [1] * len(rounds[0][1]) + [0] * len(shown) + [1] * len(rounds[1][1]))
        self.assertEqual([len(ids) for ids in output["completion_ids"][2:]], [len(rounds[0][2]), 5000])

    def test_a_rollout_that_gets_no_machine_is_masked(self) -> None:
        relay = Relay()
        gym = Gym(wait(relay.open()), patience=NO_RETRIES)
        self.addCleanup(wait, relay.close())
        wait(wait(gym.start(INCIDENT)).finish())
        relay.to_refuse = 1
        output = rollout_func(gym)([rollout_rows([INCIDENT])[0]["prompt"]], trainer_of(lambda _: []))
        self.assertEqual((output["completion_ids"], output["env_mask"]), ([[ord(END)]], [[0]]))
        self.assertEqual((rootgym_reward(**output), masked(ones)(prompts="a", **output)), ([None], [None]))

    def test_a_crash_in_generation_frees_the_machine(self) -> None:
        rollout = rollout_func(Gym(SMALL_URL, patience=NO_RETRIES))
        for _ in range(2):
            with self.assertRaises(IndexError):
                rollout([rollout_rows([INCIDENT])[0]["prompt"]], trainer_of(lambda _: []))

    def test_a_reply_that_was_cut_off_is_closed_by_a_masked_token(self) -> None:
        tokens = Tokens(Characters(), [], budget=99, context=99, stop_ids=[ord(END)])
        self.assertEqual(tokens.add_reply([ord("a")], [-1.5]), ("a", True))
        self.assertTrue(tokens.add_answer("b"))
        self.assertEqual(Characters().decode(tokens.completion), f"a{END}<user>b{END}<assistant>")
        self.assertEqual((tokens.mask[:2], tokens.logprobs[:2]), ([1, 0], [-1.5, 0]))

    def test_a_correction_that_filtered_sampling_would_bias_is_turned_off(self) -> None:
        trainer = trainer_of(lambda _: [])
        vars(trainer).update(use_vllm=True, vllm_mode="colocate", args=SimpleNamespace(vllm_tensor_parallel_size=1))
        vars(trainer).update(vllm_importance_sampling_correction=True, top_p=1.0, top_k=0, min_p=None)
        rollout_func(Gym(URL))([], trainer)
        self.assertTrue(trainer.vllm_importance_sampling_correction)
        trainer.top_k = 20
        with self.assertWarnsRegex(UserWarning, "biased"):
            rollout_func(Gym(URL))([], trainer)
        self.assertFalse(trainer.vllm_importance_sampling_correction)

    def test_mismatched_parts_are_named(self) -> None:
        self.assertRaisesRegex(ValueError, "rollout_rows", rollout_func(Gym(URL)), ["Hello"], None)
        self.assertRaisesRegex(ValueError, "rollout_func", rootgym_reward, prompts=[])
        self.assertRaisesRegex(ValueError, "masked needs", masked(ones), prompts=[])
