"""Fine-tunes a small chat model on demonstrations, and measures it on unseen seeds before and after.

docs/training.md has the commands and the figures. Each stage keeps its result in --out, and is skipped if that is there.
"""

import argparse
import json
import math
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from datasets import Dataset
from transformers import AutoModelForCausalLM, AutoTokenizer, DynamicCache
from trl import GRPOConfig, GRPOTrainer, SFTConfig, SFTTrainer

from rootgym import Conversation, Episode, Gym, RolloutLog
from rootgym.background import wait
from rootgym.gym import Row
from rootgym.tokens import Tokens
from rootgym.trl import rollout_func, rollout_rows, rootgym_reward

#: Beyond those of any demonstration, split or GRPO run.
UNSEEN_SEEDS = 900_000
GROUP = 8
TEMPERATURE = 0.7
MOST_REPLY_TOKENS = 160
MOST_ROLLOUT_TOKENS = 3000
ON_CPU = {"use_cpu": True, "bf16": False, "report_to": "none", "save_strategy": "no", "logging_steps": 1}


def load(path: str | Path, dtype: Any) -> tuple[Any, Any]:
    return AutoModelForCausalLM.from_pretrained(path, dtype=dtype), AutoTokenizer.from_pretrained(path)


def play(gym: Gym, row: Row, model: Any, tokenizer: Any, temperature: float) -> Episode:
    """The cache is kept between turns, since reading a history again is most of a CPU's work."""
    episode = wait(gym.start(row))
    conversation, cache = Conversation(episode), DynamicCache()
    limits = {"budget": MOST_ROLLOUT_TOKENS, "context": model.config.max_position_embeddings}
    tokens = Tokens(tokenizer, conversation.opening, stop_ids=[tokenizer.eos_token_id], **limits)
    sampling = {"do_sample": True, "temperature": temperature} if temperature else {"do_sample": False}
    while not episode.done:
        history = torch.tensor([tokens.prompt + tokens.completion])
        mask = torch.ones_like(history)
        written = model.generate(
            history, attention_mask=mask, past_key_values=cache, max_new_tokens=MOST_REPLY_TOKENS, **sampling
        )
        reply, cut_off = tokens.add_reply(written[0, history.shape[1] :].tolist())
        if not tokens.add_answer(wait(conversation.answer(reply, cut_off=cut_off))):
            break
    wait(episode.finish())
    return episode


def share(hits: Sequence[bool]) -> dict[str, Any]:
    """With Wilson's 95% interval."""
    count, rate, square = len(hits), sum(hits) / len(hits), 1.96**2
    reach = math.sqrt(square * (rate * (1 - rate) / count + square / 4 / count**2))
    ends = [(rate + square / 2 / count + side * reach) / (1 + square / count) for side in (-1, 1)]
    return {"count": sum(hits), "of": count, "interval": [round(max(0, end), 3) for end in ends]}


def measure(path: str | Path, name: str, tasks: Sequence[str], flags: argparse.Namespace) -> dict[str, Any]:
    model, tokenizer = load(path, torch.bfloat16)
    gym = Gym(flags.url, max_steps=flags.max_steps, on_verdict=RolloutLog(flags.out / f"run-{name}", name).save)
    torch.manual_seed(0)

    def verdicts(row: Row, times: int, temperature: float) -> list[Any]:
        episodes = [play(gym, row, model, tokenizer, temperature) for _ in range(times)]
        if failure := next((each.failure for each in episodes if each.failure), None):
            raise failure
        return [each.verdict for each in episodes]

    def rows(names: Sequence[str], count: int, first: int) -> list[dict[str, Any]]:
        return gym.rows_of(*names, seeds=range(first, first + count))[:count]

    seen, unseen = rows(tasks, flags.episodes, UNSEEN_SEEDS), rows(flags.held_out, flags.held_out_episodes, UNSEEN_SEEDS)
    groups = (verdicts(row, GROUP, TEMPERATURE) for row in rows(tasks, flags.groups, UNSEEN_SEEDS + 10_000))
    return {
        "solved": share([verdicts(row, 1, 0)[0].solved for row in seen]),
        "solved_held_out": share([verdicts(row, 1, 0)[0].solved for row in unseen]),
        "groups_that_differ": share([len({each.score for each in group}) > 1 for group in groups]),
    }


def labelled(messages: list[dict[str, str]], tokenizer: Any) -> dict[str, list[int]]:
    """Tokenized as a rollout is, with a loss only on the replies. TRL's own masking needs marks in the chat template."""
    end = tokenizer.eos_token_id
    tokens = Tokens(tokenizer, messages[:2], budget=10**6, context=10**6, stop_ids=[end])
    for message in messages[2:]:
        if message["role"] == "assistant":
            tokens.add_reply([*tokenizer.encode(message["content"], add_special_tokens=False), end])
        else:
            tokens.add_answer(message["content"])
    labels = [token if is_models else -100 for token, is_models in zip(tokens.completion, tokens.mask, strict=True)]
    return {"input_ids": tokens.prompt + tokens.completion, "labels": [-100] * len(tokens.prompt) + labels}


def fine_tune(lines: Sequence[Row], flags: argparse.Namespace) -> list[Any]:
    model, tokenizer = load(flags.model, torch.float32)
    dataset = Dataset.from_list([labelled(line["messages"], tokenizer) for line in lines])
    config = SFTConfig(
        flags.out / "sft",
        **ON_CPU | {"bf16": True},
        activation_checkpointing=False,
        max_length=None,
        num_train_epochs=1,
        per_device_train_batch_size=1,
        learning_rate=flags.learning_rate,
        warmup_steps=5,
    )
    trainer = SFTTrainer(model, config, train_dataset=dataset, processing_class=tokenizer)
    trainer.train()
    trainer.save_model()
    return list(trainer.state.log_history)


def reinforce(tasks: Sequence[str], flags: argparse.Namespace) -> list[Any]:
    gym = Gym(flags.url, max_steps=flags.max_steps)
    config = GRPOConfig(
        flags.out / "grpo",
        **ON_CPU | {"bf16": True},
        activation_checkpointing=False,
        max_steps=flags.grpo_steps,
        num_generations=GROUP,
        per_device_train_batch_size=1,
        gradient_accumulation_steps=GROUP,
        max_completion_length=MOST_ROLLOUT_TOKENS,
        generation_kwargs={"max_new_tokens": MOST_REPLY_TOKENS},
        temperature=TEMPERATURE,
        learning_rate=1e-5,
    )
    dataset = Dataset.from_list(rollout_rows(gym.rows_of(*tasks, seeds=range(800_000, 800_000 + flags.grpo_steps))))
    trainer = GRPOTrainer(str(flags.out / "sft"), rootgym_reward, config, dataset, rollout_func=rollout_func(gym))
    trainer.train()
    trainer.save_model()
    return list(trainer.state.log_history)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("demos", type=Path, help="what `rootgym demos --format text` wrote")
    parser.add_argument("--held-out", nargs="+", required=True, metavar="TASK", help="tasks that are not in it")
    parser.add_argument("--out", type=Path, default=Path("runs/warm-start"), help="for weights, rollouts and figures")
    parser.add_argument("--url", default=os.environ.get("ROOTGYM_URL", "http://127.0.0.1:8000"), help="the server")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="a chat model")
    parser.add_argument("--learning-rate", type=float, default=3e-4, help="of the fine-tuning")
    parser.add_argument("--max-steps", type=int, default=30, help="of an episode, as in the demonstrations")
    parser.add_argument("--episodes", type=int, default=100, help="on the tasks of the demonstrations")
    parser.add_argument("--held-out-episodes", type=int, default=20, help="on the others")
    parser.add_argument("--groups", type=int, default=8, help=f"of {GROUP} sampled rollouts")
    parser.add_argument("--grpo-steps", type=int, default=0, help="each of one group, after the fine-tuning")
    flags = parser.parse_args()

    lines = [json.loads(line) for line in flags.demos.read_text(encoding="utf-8-sig").splitlines() if line.strip()]
    tasks = sorted({line["task"] for line in lines})
    if any("tools" in line or line["seed"] >= 800_000 or line["task"] in flags.held_out for line in lines):
        parser.error("The demonstrations must be in --format text, on seeds below 800,000, and of no held-out task.")
    stages: dict[str, Callable[[], object]] = {
        "sft": lambda: fine_tune(lines, flags),
        "after-sft": lambda: measure(flags.out / "sft", "after-sft", tasks, flags),
        "before": lambda: measure(flags.model, "before", tasks, flags),
    }
    if flags.grpo_steps:
        stages["grpo"] = lambda: reinforce(tasks, flags)
        stages["after-grpo"] = lambda: measure(flags.out / "grpo", "after-grpo", tasks, flags)
    flags.out.mkdir(parents=True, exist_ok=True)
    for name, stage in stages.items():
        if not (result := flags.out / f"{name}.json").exists():
            result.write_text(json.dumps(stage()))
        print(name, result.read_text()[-400:], flush=True)


if __name__ == "__main__":
    main()
