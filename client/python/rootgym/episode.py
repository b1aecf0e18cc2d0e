import asyncio
import logging
from dataclasses import dataclass, fields
from typing import Any, Self

from .connection import Connection
from .errors import GymError
from .parse import FormatError, runnable, submission
from .prompt import Message, ReplyFormat
from .render import Observation, Results, render_opening, render_problem

SUBMITTED = "Submitted. The episode is over."
OVER = "The episode is over."

#: One is told that the diagnosis is missing, one insists, and one hands in the machine.
_MOST_SUBMITS = 3

_log = logging.getLogger("rootgym")


@dataclass(frozen=True)
class Verdict:
    """For the trainer's eyes only."""

    score: float
    solved: bool
    harm: bool
    end_reason: str
    reasoning: str
    checks: list[dict[str, Any]]
    #: These two come with a diagnosis stage.
    stage_scores: dict[str, float] | None = None
    diagnosis: dict[str, Any] | None = None


class Episode:
    """One machine, from `Gym.start`. It ends in one verdict, or in one failure of ours, and that never changes.

    Whatever a model types is answered with text. Leaving `async with` grades the machine as it stands.
    """

    def __init__(self, started: tuple[Connection, Observation] | GymError, heartbeat_s: float) -> None:
        self.verdict: Verdict | None = None
        self.failure: GymError | None = None
        self._turn = asyncio.Lock()
        self._results = Results()
        if isinstance(started, GymError):
            self._first = None
            self._lose(started)
            return
        self._connection, self._first = started
        self.max_command_bytes: int = self._first["limits"]["max_command_bytes"]
        idle_s = self._first["limits"]["idle_timeout_s"]
        self._heartbeat = asyncio.create_task(self._keep_alive(min(heartbeat_s, idle_s / 3)))

    @property
    def done(self) -> bool:
        return self.verdict is not None or self.failure is not None

    def opening(self, reply_format: ReplyFormat) -> list[Message]:
        """The system prompt and the ticket."""
        return render_opening(self._first, reply_format) if self._first else [{"role": "user", "content": OVER}]

    async def bash(self, command: object) -> str:
        """Runs a command, and gives its result as the model should read it. Calls run in the order they are made."""
        # A caller that gives up on a slow command must not cost the episode its grade.
        return await asyncio.shield(self._step(command))

    async def submit(self, answer: object = None) -> str:
        """`answer` is "no fault", or a diagnosis as a mapping or as JSON."""
        return await self.bash(submission(answer))

    async def finish(self) -> float | None:
        """The reward, after grading the machine if nothing has yet. None means that the failure was ours."""
        for _ in range(_MOST_SUBMITS):
            await self.submit()
        return self.verdict.score if self.verdict else None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.finish()

    async def _step(self, given: object) -> str:
        async with self._turn:
            if self.done:
                return OVER
            try:
                command = runnable(given, self.max_command_bytes)
                output = await self._connection.step(command)
            except FormatError as problem:
                return render_problem(str(problem), "tools")
            except GymError as error:
                # The server has refused the command, and the episode goes on.
                if error.code == "VALIDATION_ERROR":
                    return render_problem(error.message, "tools")
                self._lose(error)
                await self._hang_up()
                return OVER
            if "score" in output:
                self.verdict = Verdict(**{one.name: output[one.name] for one in fields(Verdict) if one.name in output})
                await self._hang_up()
            return SUBMITTED if output.get("end_reason") == "submitted" else self._results.render(command, output)

    async def _keep_alive(self, interval_s: float) -> None:
        """A rollout that stops early waits for its whole batch, and must not idle its way out of a grade."""
        while True:
            await asyncio.sleep(interval_s)
            async with self._turn:
                try:
                    await self._connection.touch()
                except GymError as error:
                    self._lose(error)
                    await self._connection.close()
                    return

    async def _hang_up(self) -> None:
        self._heartbeat.cancel()
        await self._connection.close()

    def _lose(self, error: GymError) -> None:
        self.failure = error
        _log.warning("A rootgym episode was lost, and has no reward: %s", error)
