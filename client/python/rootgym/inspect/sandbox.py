"""An episode as a sandbox. Each command, and each file read or written, takes a step."""

import shlex
from typing import Any

from inspect_ai.util import ExecResult, SandboxEnvironment, sandboxenv

from .. import harness
from ..episode import Episode


@sandboxenv(name="rootgym")
class Machine(SandboxEnvironment):
    def __init__(self, episode: Episode) -> None:
        super().__init__()
        self.episode = episode
        #: Until then Inspect's own probes of a new sandbox fail, which costs the model no step.
        self.is_briefed = False

    @classmethod
    async def sample_init(cls, task_name: str, config: object, metadata: dict[str, Any]) -> dict[str, "Machine"]:
        """A sample's metadata is its row."""
        return {"default": cls(await harness.start(metadata))}

    @classmethod
    async def sample_cleanup(
        cls, task_name: str, config: object, environments: dict[str, "Machine"], interrupted: bool
    ) -> None:
        for machine in environments.values():
            await machine.episode.finish()

    async def exec(
        self,
        cmd: list[str],
        input: str | bytes | None = None,
        cwd: str | None = None,
        env: dict[str, str] | None = None,
        user: str | None = None,
        timeout: int | None = None,
        timeout_retry: bool = True,
        concurrency: bool = True,
    ) -> ExecResult[str]:
        """The server's limit for a command holds, whatever `timeout` is."""
        # A new bash would know neither the word submit nor what a task has done to root's shell.
        command = cmd[-1] if cmd[:-1] in (["bash", "-c"], ["bash", "--login", "-c"]) else shlex.join(cmd)
        stdin = input.encode() if isinstance(input, str) else input
        output = await harness.run_alone(self._briefed(), command, cwd=cwd, env=env, user=user, stdin=stdin)
        return ExecResult(output.exit_code == 0, output.exit_code, output.stdout, output.stderr)

    async def write_file(self, file: str, contents: str | bytes, *, user: str | None = None) -> None:
        await harness.write_file(
            self._briefed(), file, contents.encode() if isinstance(contents, str) else contents, user
        )

    async def read_file(self, file: str, text: bool = True, *, user: str | None = None) -> str | bytes:
        contents = await harness.read_file(self._briefed(), file, user)
        return contents.decode() if text else contents

    def _briefed(self) -> Episode:
        if not self.is_briefed:
            raise RuntimeError("Give the task `setup=rootgym.inspect.briefing()`, which tells the model its ticket.")
        return self.episode
