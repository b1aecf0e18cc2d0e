"""For `inspect eval rootgym/incidents`. Inspect imports this to find the task, the sandbox and the scorer."""

from .sandbox import Machine
from .task import briefing, incidents, on_call, verdict

__all__ = ["Machine", "briefing", "incidents", "on_call", "verdict"]
