import dataclasses
from typing import Any

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageSystem, ChatMessageUser
from inspect_ai.scorer import Score, Scorer, Target, mean, scorer, stderr
from inspect_ai.solver import Generate, Solver, TaskState, solver
from inspect_ai.tool import ToolDef, ToolParams
from inspect_ai.util import sandbox

from .. import harness
from ..conversation import MOST_FORMAT_ERRORS
from ..gym import refuse_unknown
from ..prompt import TOOLS
from ..render import render_problem
from .sandbox import Machine


def _machine() -> Machine:
    machine: Machine = sandbox().as_type(Machine)
    return machine


@task
def incidents(
    tasks: str | list[str] | None = None, split: str | None = None, seeds: int = 1, seed: int = 0, **options: Any
) -> Task:
    """`seeds` seeds of each of these tasks and suites, or that many rows drawn from a split. Resets get `options`."""
    names = [tasks] if isinstance(tasks, str) else tasks or ([] if split else ["gauntlet"])
    rows = harness.choose_rows(names, split, seeds, seed)
    refuse_unknown(options)
    samples = [Sample("Resolve the ticket.", id=harness.name_of(row), metadata=row | options) for row in rows]
    return Task(samples, setup=briefing(), solver=on_call(), scorer=verdict(), sandbox="rootgym")


@solver
def briefing() -> Solver:
    """Puts the rules and the ticket, which only a reset tells, in the place of the sample's input."""

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        machine = _machine()
        machine.is_briefed = True
        rules, ticket = (message["content"] for message in machine.episode.opening("tools")[:2])
        state.messages = [ChatMessageSystem(content=rules), ChatMessageUser(content=ticket)]
        return state

    return solve


@solver
def on_call() -> Solver:
    """The tools and the wording of `rootgym eval`."""

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        episode = _machine().episode

        async def bash(command: str) -> str:
            return await episode.bash(command)

        async def submit(answer: str = "") -> str:
            return await episode.submit(answer)

        state.tools = [
            ToolDef(run, each["name"], each["description"], ToolParams(**each["parameters"]), parallel=False).as_tool()
            for run, each in zip((bash, submit), TOOLS, strict=True)
        ]
        unusable = 0
        while not (episode.done or state.completed or unusable == MOST_FORMAT_ERRORS):
            steps = len(episode.steps)
            state = await generate(state, tool_calls="single")
            unusable = 0 if len(episode.steps) > steps else unusable + 1
            if not state.output.message.tool_calls:
                state.messages.append(ChatMessageUser(content=render_problem("It called no tool.", "tools")))
        return state

    return solve


@scorer(metrics=[mean(), stderr()])
def verdict() -> Scorer:
    """The server's, from 0 to 1. It grades the machine as it stands, if the model has not submitted."""

    async def score(state: TaskState, target: Target) -> Score:
        given = await harness.verdict_of(_machine().episode)
        return Score(value=given.score, explanation=given.reasoning, metadata=dataclasses.asdict(given))

    return score
