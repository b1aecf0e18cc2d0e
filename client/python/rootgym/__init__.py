"""Train on rootgym. docs/training.md in its repository is the manual."""

from .conversation import Conversation
from .curriculum import Curriculum, part_way
from .episode import Episode, Step, Verdict
from .errors import GymError
from .gym import Gym
from .patience import Patience
from .prompt import PROMPT_VERSION, TOOLS
from .rollouts import RolloutLog

__all__ = [
    "PROMPT_VERSION",
    "TOOLS",
    "Conversation",
    "Curriculum",
    "Episode",
    "Gym",
    "GymError",
    "Patience",
    "RolloutLog",
    "Step",
    "Verdict",
    "part_way",
]
