import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, fields
from datetime import UTC, datetime
from typing import Any, Self

from .connection import Connection
from .errors import GymError
from .parse import FormatError, runnable, submission
from .prompt import Message, ReplyFormat
from .render import Observation, Results, render_opening, render_problem, render_turn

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


@dataclass(frozen=True)
class Step:
    command: str
    observation: Observation
    reward: float
    #: The text in which the model asked for it, if that is known.
    reply: str = ""


@dataclass(frozen=True)
class Output:
    stdout: str
    stderr: str
    exit_code: int


class Episode:
    """One machine, from `Gym.start`. It ends in one verdict, or in one failure of ours, and that never changes.

    Whatever a model types is answered with text. Leaving `async with` grades the machine as it stands.
    """

    def __init__(
        self,
        started: tuple[Connection, Observation] | GymError,
        heartbeat_s: float,
        start: Callable[[Mapping[str, Any]], Awaitable["Episode"]] | None = None,
        on_verdict: Callable[["Episode"], object] | None = None,
    ) -> None:
        #: Each step's command, observation and reward, for the trainer's eyes only. Replayed steps are among them.
        self.steps: list[Step] = []
        #: Of a fork: the steps whose output or exit code is not the original's. Times and pids make many differ.
        self.differing: list[int] = []
        self.started = datetime.now(UTC)
        #: The first observation, and the state that followed it. Both are empty if no machine started.
        self.briefing: Observation = {}
        self.state: Mapping[str, Any] = {}
        self._start = start
        self._on_verdict = on_verdict
        self.verdict: Verdict | None = None
        self.failure: GymError | None = None
        self._turn = asyncio.Lock()
        self._results = Results()
        if isinstance(started, GymError):
            self._lose(started)
            return
        self._connection, self.briefing = started
        self.state = self._connection.state
        self.steps = [Step(each["command"], each, 0.0) for each in self.briefing.get("replayed", [])]
        self._replayed = [(step, self._results.render(step.command, step.observation)) for step in self.steps]
        self.max_command_bytes: int = self.briefing["limits"]["max_command_bytes"]
        idle_s = self.briefing["limits"]["idle_timeout_s"]
        self._heartbeat = asyncio.create_task(self._keep_alive(min(heartbeat_s, idle_s / 3)))

    @property
    def done(self) -> bool:
        return self.verdict is not None or self.failure is not None

    def opening(self, reply_format: ReplyFormat) -> list[Message]:
        """The system prompt and the ticket, and then the steps that were replayed."""
        if not self.briefing:
            return [{"role": "user", "content": OVER}]
        turns = (render_turn(step.command, step.observation, text, reply_format) for step, text in self._replayed)
        return [*render_opening(self.briefing, reply_format), *(message for turn in turns for message in turn)]

    async def fork(self, steps: int | None = None) -> "Episode":
        """Another episode of the same incident, in which the first `steps` of this one's are replayed.

        Unless given, that is all of them. This one goes on, and may be over.
        """
        if not (self.briefing and self._start):
            raise self.failure or GymError("EXECUTION_ERROR", "Only an episode from Gym.start can be forked.")
        original, incident = self.steps[:steps], {"task": self.state["task_name"], "seed": self.state["seed"]}
        fork = await self._start({**self.state["options"], **incident, "replay": [step.command for step in original]})
        fork.differing = [
            now.observation["step"]
            for was, now in zip(original, fork.steps, strict=False)
            if any(was.observation[name] != now.observation[name] for name in ("stdout", "stderr", "exit_code"))
        ]
        return fork

    async def bash(self, command: object, *, reply: str = "") -> str:
        """Runs a command, and gives its result as the model should read it. Calls run in the order they are made."""
        # A caller that gives up on a slow command must not cost the episode its grade.
        return (await asyncio.shield(self._step(command, reply)))[0]

    async def run(self, command: str) -> Output:
        """As `bash`, for a harness that words results itself. What took no step fails, with the reason on stderr."""
        text, output = await asyncio.shield(self._step(command, ""))
        if output is None:
            return Output("", f"{text}\n", 1)
        if text == SUBMITTED:
            return Output(f"{text}\n", "", 0)
        stopped = "[The command ran out of time and was stopped.]\n" if output["timed_out"] else ""
        return Output(output["stdout"], output["stderr"] + stopped, output["exit_code"])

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

    async def _step(self, given: object, reply: str) -> tuple[str, Observation | None]:
        async with self._turn:
            if self.done:
                return OVER, None
            try:
                command = runnable(given, self.max_command_bytes)
                output, reward = await self._connection.step(command)
            except FormatError as problem:
                return render_problem(str(problem), "tools"), None
            except GymError as error:
                # The server has refused the command, and the episode goes on.
                if error.code == "VALIDATION_ERROR":
                    return render_problem(error.message, "tools"), None
                self._lose(error)
                await self._hang_up()
                return OVER, None
            self.steps.append(Step(command, output, reward, reply))
            if "score" in output:
                self.verdict = Verdict(**{one.name: output[one.name] for one in fields(Verdict) if one.name in output})
                await self._hang_up()
                self._tell_of_verdict()
            is_submitted = output.get("end_reason") == "submitted"
            return SUBMITTED if is_submitted else self._results.render(command, output), output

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

    def _tell_of_verdict(self) -> None:
        """A log that cannot be written must not cost the rollout its reward."""
        try:
            if self._on_verdict:
                self._on_verdict(self)
        except Exception:
            _log.exception("on_verdict failed")

    async def _hang_up(self) -> None:
        self._heartbeat.cancel()
        await self._connection.close()

    def _lose(self, error: GymError) -> None:
        self.failure = error
        _log.warning("A rootgym episode was lost, and has no reward: %s", error)
