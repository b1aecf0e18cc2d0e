"""For GRPOTrainer's `rollout_func`: a batch resets together, steps together and is graded together."""

import json
import sys
import warnings
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import wait as wait_for_all
from typing import Any

from ..background import schedule
from ..conversation import Conversation
from ..episode import Episode
from ..gym import Gym, Row, reset_options
from ..tokens import Tokens
from .rewards import REWARD_COLUMN

_MARK = "rootgym reset: "


def rollout_rows(rows: Iterable[Row]) -> list[dict[str, Any]]:
    """TRL gives a rollout function only the `prompt`, so the row travels in that. No model sees it."""
    return [{**row, "prompt": [{"role": "user", "content": _MARK + json.dumps(reset_options(row))}]} for row in rows]


def rollout_func(gym: Gym) -> Callable[[Sequence[Any], Any], dict[str, Any]]:
    """Plays in plain text. Use it with `rollout_rows`, and with `rootgym_reward` among the reward functions."""

    def rollout(prompts: Sequence[Any], trainer: Any) -> dict[str, Any]:
        rows = [_row_of(prompt) for prompt in prompts]
        _drop_biased_correction(trainer)
        starts = [schedule(gym.start(row)) for row in rows]
        try:
            episodes = [start.result() for start in starts]
            output = _play(episodes, trainer)
        finally:
            started = [start.result() for start in starts if not start.exception()]
            rewards = [schedule(episode.finish()) for episode in started]
            wait_for_all(rewards)
        return {
            **output,
            REWARD_COLUMN: [reward.result() for reward in rewards],
            "rootgym_verdict": [episode.verdict for episode in episodes],
        }

    return rollout


def _drop_biased_correction(trainer: Any) -> None:
    """vLLM's log-probabilities are over the tokens that its filters left, and TRL takes no such sets from us."""
    if not (trainer.use_vllm and trainer.vllm_importance_sampling_correction):
        return
    if trainer.top_p < 1 or trainer.top_k > 0 or trainer.min_p:
        trainer.vllm_importance_sampling_correction = False
        warnings.warn(
            "With top_k, top_p or min_p, vllm_importance_sampling_correction would be biased under a rollout_func, so "
            "it is now off. To keep it, sample from the whole vocabulary, or use environment_factory.",
            stacklevel=2,
        )


def _row_of(prompt: Any) -> Row:
    content = prompt[-1].get("content") if isinstance(prompt, list) and prompt else None
    if not isinstance(content, str) or not content.startswith(_MARK):
        raise ValueError("rootgym's rollout_func needs a dataset made with rollout_rows.")
    return dict(json.loads(content.removeprefix(_MARK)))


def _play(episodes: Sequence[Episode], trainer: Any) -> dict[str, Any]:
    conversations = [Conversation(episode) for episode in episodes]
    sequences = [_tokens_of(conversation, trainer) for conversation in conversations]
    playing = [pair for pair in zip(conversations, sequences, strict=True) if not pair[0].episode.done]
    while _any_process(bool(playing), trainer):
        histories = [tokens.prompt + tokens.completion for _, tokens in playing]
        replies, logprobs, _ = trainer._generate_single_turn(histories, None, {}, num_generations=1)
        answers = []
        for at, (conversation, tokens) in enumerate(playing):
            text, cut_off = tokens.add_reply(replies[at], logprobs[at] if logprobs else None)
            answers.append(schedule(conversation.answer(text, cut_off=cut_off)))
        wait_for_all(answers)
        texts = [answer.result() for answer in answers]
        playing = [
            (conversation, tokens)
            for (conversation, tokens), text in zip(playing, texts, strict=True)
            if not conversation.episode.done and tokens.add_answer(text)
        ]
    # TRL cannot take an empty completion, so an episode that never started gets one masked token.
    return {
        "prompt_ids": [tokens.prompt for tokens in sequences],
        "completion_ids": [tokens.completion or trainer.eos_token_ids[:1] for tokens in sequences],
        "env_mask": [tokens.mask or [0] for tokens in sequences],
        "logprobs": [tokens.logprobs or [0.0] for tokens in sequences] if trainer.use_vllm else None,
    }


def _tokens_of(conversation: Conversation, trainer: Any) -> Tokens:
    context = getattr(trainer.model.config.get_text_config(), "max_position_embeddings", sys.maxsize)
    if trainer.use_vllm and trainer.vllm_mode == "colocate":
        context = trainer.args.vllm_max_model_length or context
    return Tokens(
        getattr(trainer.processing_class, "tokenizer", trainer.processing_class),
        conversation.opening,
        budget=trainer.max_completion_length or sys.maxsize,
        context=context,
        stop_ids=trainer.eos_token_ids,
        template_options=trainer.chat_template_kwargs,
    )


def _any_process(is_playing: bool, trainer: Any) -> bool:
    """A shared vLLM gathers the prompts of all processes, so each must ask it equally often."""
    if not (trainer.use_vllm and (trainer.vllm_mode == "server" or trainer.args.vllm_tensor_parallel_size > 1)):
        return is_playing
    from accelerate.utils import gather_object

    return any(gather_object([is_playing]))
