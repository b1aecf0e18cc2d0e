"""Fine-tunes a small chat model on demonstrations, and measures it on unseen seeds before and after.

docs/training.md has the commands and the figures. A stage whose result is in --out already is skipped.
"""

import argparse
import json
import math
import os
import random
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx
import torch
from datasets import Dataset
from huggingface_hub import snapshot_download
from transformers import AutoModelForCausalLM, AutoTokenizer, get_linear_schedule_with_warmup
from trl import GRPOConfig, GRPOTrainer

from rootgym import Conversation, Gym, RolloutLog, Verdict
from rootgym.background import wait
from rootgym.gym import Row
from rootgym.prompt import Message
from rootgym.tokens import Tokens
from rootgym.trl import rollout_func, rollout_rows, rootgym_reward

#: Beyond those of any demonstration, split or GRPO run.
UNSEEN_SEEDS = 900_000
GROUP = 8
TEMPERATURE = 0.7
MOST_REPLY_TOKENS = 128
MOST_ROLLOUT_TOKENS = 1500
CONTEXT = 2560
AT_ONCE = 4


@contextmanager
def served(model: str | Path, flags: argparse.Namespace) -> Iterator[httpx.Client]:
    """On a CPU, llama.cpp writes several times as fast as Transformers."""
    folder = (
        model if Path(model).is_dir() else snapshot_download(str(model), allow_patterns=["*.json", "*.safetensors"])
    )
    with tempfile.TemporaryDirectory() as scratch, open(flags.out / "llama.log", "a") as log:
        weights, socket = f"{scratch}/model.gguf", f"{scratch}/llama.sock"
        convert = [sys.executable, flags.converter, folder, "--outtype", "q8_0", "--outfile", weights]
        subprocess.run(convert, check=True, stdout=log, stderr=log)
        serve = ["llama-server", "-m", weights, "--host", socket, "-np", str(AT_ONCE), "-c", str(AT_ONCE * CONTEXT)]
        transport = httpx.HTTPTransport(uds=socket, retries=8)
        with subprocess.Popen(serve, stdout=log, stderr=log) as server:
            try:
                with httpx.Client(base_url="http://llama", transport=transport, timeout=900) as client:
                    while client.get("/health").is_error:
                        time.sleep(0.2)
                    yield client
            finally:
                server.terminate()


def play(gym: Gym, row: Row, llama: httpx.Client, tokenizer: Any, temperature: float) -> Verdict:
    episode = wait(gym.start(row))
    conversation, end = Conversation(episode), tokenizer.eos_token_id
    room = CONTEXT - MOST_REPLY_TOKENS
    tokens = Tokens(tokenizer, conversation.opening, budget=MOST_ROLLOUT_TOKENS, context=room, stop_ids=[end])
    # A thread keeps to one of the server's slots, which holds its history.
    slot = int(threading.current_thread().name.rpartition("_")[2])
    sampling = {"samplers": ["temperature"], "temperature": temperature, "n_predict": MOST_REPLY_TOKENS}
    while not episode.done:
        request = {"prompt": tokens.prompt + tokens.completion, "return_tokens": True, "id_slot": slot, **sampling}
        reply, cut_off = tokens.add_reply(llama.post("/completion", json=request).raise_for_status().json()["tokens"])
        if not tokens.add_answer(wait(conversation.answer(reply, cut_off=cut_off))):
            break
    wait(episode.finish())
    if episode.verdict is None:
        raise RuntimeError(f"An episode was lost: {episode.failure}")
    return episode.verdict


def share(hits: Sequence[bool]) -> dict[str, Any]:
    """With Wilson's 95% interval."""
    count, rate, square = len(hits), sum(hits) / len(hits), 1.96**2
    reach = math.sqrt(square * (rate * (1 - rate) / count + square / 4 / count**2))
    ends = [(rate + square / 2 / count + side * reach) / (1 + square / count) for side in (-1, 1)]
    return {"count": sum(hits), "of": count, "interval": [round(max(0, end), 3) for end in ends]}


def measure(model: str | Path, name: str, tasks: Sequence[str], flags: argparse.Namespace) -> dict[str, Any]:
    """Solve rates are of greedy rollouts. Groups are sampled, as for GRPO."""
    shutil.rmtree(flags.out / f"run-{name}", ignore_errors=True)
    gym = Gym(flags.url, on_verdict=RolloutLog(flags.out / f"run-{name}", name).save)
    tokenizer = AutoTokenizer.from_pretrained(model)
    with served(model, flags) as llama, ThreadPoolExecutor(AT_ONCE) as pool:

        def verdicts(names: Sequence[str], count: int, first: int, times: int) -> list[Verdict]:
            rows = [row for row in gym.rows_of(*names, seeds=range(first, first + count))[:count] for _ in range(times)]
            return list(pool.map(lambda row: play(gym, row, llama, tokenizer, TEMPERATURE if times > 1 else 0), rows))

        seen = verdicts(tasks, flags.episodes, UNSEEN_SEEDS, 1)
        held_out = verdicts(flags.held_out, flags.held_out_episodes, UNSEEN_SEEDS, 1)
        scores = [each.score for each in verdicts(tasks, flags.groups, UNSEEN_SEEDS + 10_000, GROUP)]
    return {
        "solved": share([each.solved for each in seen]),
        "solved_held_out": share([each.solved for each in held_out]),
        "groups_that_differ": share([len(set(scores[at : at + GROUP])) > 1 for at in range(0, len(scores), GROUP)]),
    }


def loss_on(messages: list[Message], model: Any, tokenizer: Any) -> Any:
    """Of the replies alone, tokenized as a rollout is."""
    end = tokenizer.eos_token_id
    tokens = Tokens(tokenizer, messages[:2], budget=sys.maxsize, context=sys.maxsize, stop_ids=[end])
    for message in messages[2:]:
        if message["role"] == "assistant":
            tokens.add_reply([*tokenizer.encode(message["content"], add_special_tokens=False), end])
        else:
            tokens.add_answer(message["content"])
    ids = torch.tensor(tokens.prompt + tokens.completion)
    written = torch.tensor(tokens.mask).nonzero()[:, 0] + len(tokens.prompt)
    logits = model(ids[None], logits_to_keep=written - 1, use_cache=False).logits[0]
    return torch.nn.functional.cross_entropy(logits.float(), ids[written])


def fine_tune(lines: Sequence[Row], flags: argparse.Namespace) -> list[float]:
    """One pass. SFTTrainer reads these lines too, but its loss is several times slower on a CPU."""
    model = AutoModelForCausalLM.from_pretrained(flags.model, dtype="bfloat16").train()
    tokenizer = AutoTokenizer.from_pretrained(flags.model)
    optimizer = torch.optim.AdamW(model.parameters(), flags.learning_rate, weight_decay=0, fused=True)
    schedule = get_linear_schedule_with_warmup(optimizer, 5, len(lines))
    losses = []
    for line in random.Random(0).sample(lines, len(lines)):
        loss = loss_on(line["messages"], model, tokenizer)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
        losses.append(round(loss.item(), 3))
        print(f"{len(losses)}/{len(lines)}: loss {losses[-1]}", file=sys.stderr)
    model.save_pretrained(flags.out / "sft")
    tokenizer.save_pretrained(flags.out / "sft")
    return losses


def reinforce(tasks: Sequence[str], flags: argparse.Namespace) -> list[Any]:
    gym = Gym(flags.url)
    config = GRPOConfig(
        flags.out / "grpo",
        model_init_kwargs={"dtype": "bfloat16"},
        use_cpu=True,
        activation_checkpointing=False,
        report_to="none",
        save_strategy="no",
        logging_steps=1,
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
    parser.add_argument("--converter", required=True, help="the path of llama.cpp's convert_hf_to_gguf.py")
    parser.add_argument("--out", type=Path, default=Path("runs/warm-start"), help="for weights, rollouts and figures")
    parser.add_argument("--url", default=os.environ.get("ROOTGYM_URL", "http://127.0.0.1:8000"), help="the server")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="a chat model")
    parser.add_argument("--learning-rate", type=float, default=3e-4, help="of the fine-tuning")
    parser.add_argument("--episodes", type=int, default=100, help="on the tasks of the demonstrations")
    parser.add_argument("--held-out-episodes", type=int, default=12, help="on the others")
    parser.add_argument("--groups", type=int, default=6, help=f"of {GROUP} sampled rollouts")
    parser.add_argument("--grpo-steps", type=int, default=0, help="each of one group, after the fine-tuning")
    flags = parser.parse_args()

    # This keeps matrix products in oneDNN, which on AMD is several times as fast as MKL.
    torch.set_float32_matmul_precision("medium")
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
