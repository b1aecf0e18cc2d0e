"""Train on rootgym. docs/training.md in its repository is the manual."""

from .conversation import Conversation
from .episode import Episode, Step, Verdict
from .errors import GymError
from .gym import Gym
from .patience import Patience
from .prompt import PROMPT_VERSION, TOOLS

__all__ = ["PROMPT_VERSION", "TOOLS", "Conversation", "Episode", "Gym", "GymError", "Patience", "Step", "Verdict"]
