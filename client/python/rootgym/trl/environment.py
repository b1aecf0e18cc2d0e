"""For GRPOTrainer's `environment_factory`."""

import asyncio
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from ..background import schedule, wait
from ..episode import Episode
from ..gym import Gym, Row


class RootgymEnv:
    """TRL offers a model every public method but `reset` and `get_reward`, described by its docstring."""

    def __init__(self, gym: Gym) -> None:
        self._gym = gym
        self._episode: Episode | None = None

    def reset(self, /, **row: Any) -> str:
        """Gives the ticket, after the rules unless the row's prompt has them."""
        if self._episode:
            wait(self._episode.finish())
        # Should the start raise, the last episode's reward must not pass for this one's.
        self._episode = None
        self._episode = wait(self._gym.start(row))
        prompt = row.get("prompt")
        given = [message.get("content") for message in prompt] if isinstance(prompt, list) else []
        return "\n\n".join(each["content"] for each in self._episode.opening("tools") if each["content"] not in given)

    def get_reward(self) -> float | None:
        """Grades the machine, if the model has not submitted. None means that the failure was ours."""
        return wait(self._current().finish())

    # TRL runs the async tools of a batch together, and sync ones in turn.
    async def bash(self, command: str) -> str:
        """Run a command line as root in the machine's persistent shell.

        Args:
            command: The bash command line
        """
        return await asyncio.wrap_future(schedule(self._current().bash(command)))

    async def submit(self, answer: str = "") -> str:
        """Hand in your work. This ends the episode, unless the rules say otherwise.

        Args:
            answer: Only if the rules ask for one, or "no fault" if nothing was wrong
        """
        return await asyncio.wrap_future(schedule(self._current().submit(answer)))

    def _current(self) -> Episode:
        if self._episode is None:
            raise RuntimeError("There is no episode under way. Reset first.")
        return self._episode


# Transformers would add these to the tools' schemas, which would then differ from those of inference.
del RootgymEnv.bash.__annotations__["return"], RootgymEnv.submit.__annotations__["return"]


def environment_factory(gym: Gym) -> Callable[[], RootgymEnv]:
    return partial(RootgymEnv, gym)


def environment_rows(gym: Gym, rows: Iterable[Row]) -> list[dict[str, Any]]:
    """Gives each row a `prompt`: the system message, and an empty user message to which TRL adds the ticket.

    Only a reset tells the system prompt, so this plays one empty episode for each kind of task, `max_steps` and
    `stages`.
    """
    systems: dict[object, str] = {}
    dataset = []
    for row in rows:
        rules = (_kind_of(gym, row), row.get("max_steps"), *(row.get("stages") or ()))
        if rules not in systems:
            systems[rules] = wait(_system_prompt(gym, row))
        prompt = [{"role": "system", "content": systems[rules]}, {"role": "user", "content": ""}]
        dataset.append({**row, "prompt": prompt})
    return dataset


def _kind_of(gym: Gym, row: Row) -> object:
    """Equal for two rows whose tasks have the same rules."""
    name = str(row.get("task") or row.get("split") or row.get("suite"))
    info = gym.tasks.get(name, {})
    machines = info.get("machines", {"init": "runit", "count": 1})
    return name.startswith("recorded"), info.get("max_steps"), machines["init"], machines["count"]


async def _system_prompt(gym: Gym, row: Row) -> str:
    async with await gym.start(row) as episode:
        if episode.failure:
            raise episode.failure
        return episode.opening("tools")[0]["content"]
