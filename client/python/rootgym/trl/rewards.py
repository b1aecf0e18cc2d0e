"""Reward functions for GRPOTrainer."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, cast

from .environment import RootgymEnv

Rewards = list[float | None]

#: Where `rollout_func` leaves its rewards.
REWARD_COLUMN = "rootgym_reward"


def rootgym_reward(**columns: Any) -> Rewards:
    """The rewards of `rollout_func`. With `environment_factory`, TRL asks each environment itself."""
    if REWARD_COLUMN not in columns:
        raise ValueError("rootgym_reward needs rootgym's rollout_func. An environment_factory brings its own reward.")
    return list(columns[REWARD_COLUMN])


def masked(reward_func: Callable[..., Any]) -> Callable[..., Any]:
    """Makes another reward function give None for a lost episode. TRL skips a rollout only if all of them do."""
    if not callable(reward_func):
        raise TypeError(f"masked takes a reward function, not {reward_func!r}")

    is_async = any(map(inspect.iscoroutinefunction, (reward_func, type(reward_func).__call__)))
    # Unlike a closure, this can be pickled.
    wrapper: Any = partial(_masking_async if is_async else _masking, reward_func)
    # TRL logs each reward under this name.
    wrapper.__name__ = getattr(reward_func, "__name__", type(reward_func).__name__)
    return cast(Callable[..., Any], wrapper)


def _masking(reward_func: Callable[..., Any], /, **columns: Any) -> Rewards:
    return _mask(reward_func(**columns), columns)


async def _masking_async(reward_func: Callable[..., Any], /, **columns: Any) -> Rewards:
    return _mask(await reward_func(**columns), columns)


def _mask(rewards: Iterable[float | None], columns: Mapping[str, Any]) -> Rewards:
    if REWARD_COLUMN in columns:
        lost = [ours is None for ours in columns[REWARD_COLUMN]]
    elif "environments" in columns:
        lost = [isinstance(each, RootgymEnv) and each.get_reward() is None for each in columns["environments"]]
    else:
        raise ValueError(
            "masked needs a trainer with rootgym's rollout_func or environment_factory. AsyncGRPOTrainer does not say "
            "which episodes were lost, so there add your reward in the get_reward of a subclass of RootgymEnv."
        )
    return [None if is_lost else reward for reward, is_lost in zip(rewards, lost, strict=True)]
