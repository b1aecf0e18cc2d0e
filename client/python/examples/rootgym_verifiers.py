"""A taskset and its environment for verifiers 0.4. docs/training.md has the command."""

from collections.abc import Iterator
from typing import Any

import verifiers.v1 as vf

from rootgym import Conversation, Gym

__all__ = ["RootgymEnv", "RootgymTaskset"]


class RootgymData(vf.TaskData):
    row: dict[str, Any]


class RootgymTask(vf.Task[RootgymData]):
    pass


class RootgymConfig(vf.TasksetConfig):
    url: str = "http://127.0.0.1:8000"
    split: str = "validation"


class RootgymTaskset(vf.Taskset[RootgymTask, RootgymConfig]):
    def load(self) -> Iterator[RootgymTask]:
        for row in Gym(self.config.url).rows(self.config.split):
            yield RootgymTask(
                RootgymData(name=f"{row['split']}#{row['index']}", prompt=None, row=row), self.config.task
            )


class RootgymEnvConfig(vf.EnvConfig):
    # The null harness only chats. The default one would give the model a shell outside the machine.
    player: vf.AgentConfig = vf.AgentConfig(harness={"id": "null"}, runtime={"type": "subprocess"})


class RootgymEnv(vf.Env[RootgymEnvConfig]):
    async def start(self) -> None:
        self.gym = Gym(self.config.taskset.url)

    async def run(self, task: RootgymTask, agents: Any) -> None:
        async with await self.gym.start(task.data.row) as episode:
            if not episode.done:
                trace = await play(Conversation(episode), task, agents.player)
        # verifiers records an exception as an error with no reward.
        if episode.failure:
            raise episode.failure
        # A trace that its endpoint failed says nothing of the model, unless harm was done before that.
        if trace.ok or (episode.verdict and episode.verdict.harm):
            trace.record_reward("rootgym", await episode.finish())


async def play(conversation: Conversation, task: RootgymTask, player: Any) -> Any:
    system, ticket = (message["content"] for message in conversation.opening)
    briefed = RootgymTask(task.data.model_copy(update={"system_prompt": system}), task.config)
    async with player.interaction(briefed) as interaction:
        segment = await interaction.turn(ticket)
        while not segment.terminated:
            cut_off = interaction.trace.calls[-1].finish_reason == "length"
            answer = await conversation.answer(segment.last_reply, cut_off=cut_off)
            if conversation.episode.done:
                break
            segment = await interaction.turn(answer)
    return interaction.trace
