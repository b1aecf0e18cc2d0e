"""Two ways into TRL's GRPOTrainer: its own tool loop, or a concurrent loop in plain text."""

from .environment import RootgymEnv, environment_factory, environment_rows
from .rewards import masked, rootgym_reward
from .rollout import rollout_func, rollout_rows

__all__ = [
    "RootgymEnv",
    "environment_factory",
    "environment_rows",
    "masked",
    "rollout_func",
    "rollout_rows",
    "rootgym_reward",
]
