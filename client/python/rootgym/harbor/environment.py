"""A Harbor task on a rootgym server, which keeps the grader. Harbor's own files stay off the machine."""

import dataclasses
import json
from collections.abc import Sequence
from pathlib import Path, PurePath, PurePosixPath

from harbor.environments.base import BaseEnvironment, ExecResult
from harbor.environments.capabilities import EnvironmentCapabilities
from harbor.models.verifier.result import VerifierResult
from harbor.verifier.base import BaseVerifier

from .. import harness
from ..episode import Episode
from .pane import Pane

#: In a task's environment/.
DEFINITION = "rootgym.json"

_RECORDER = "/tmp/get-asciinema-timestamp.sh"


def _is_harbors(path: str | PurePath) -> bool:
    return PurePosixPath(path).is_relative_to("/logs") or str(path) == _RECORDER


class Environment(BaseEnvironment):
    episode: Episode | None = None

    @staticmethod
    def type() -> str:
        return "rootgym"

    @property
    def capabilities(self) -> EnvironmentCapabilities:
        return EnvironmentCapabilities(disable_internet=True)

    def _validate_definition(self) -> None:
        if not (self.environment_dir / DEFINITION).is_file():
            raise FileNotFoundError(f"{self.environment_dir} has no {DEFINITION}. rootgym-harbor exports such tasks.")

    async def start(self, force_build: bool) -> None:
        definition = json.loads((self.environment_dir / DEFINITION).read_text(encoding="utf-8-sig"))
        self.episode = await harness.start(definition["reset"])
        self._pane = Pane(self.episode)
        if (version := self.episode.state["task_version"]) != definition["task_version"]:
            raise ValueError(f"The server has version {version} of this task, with another ticket. Export it again.")

    async def stop(self, delete: bool) -> None:
        if self.episode:
            await self.episode.finish()

    async def exec(
        self,
        command: str,
        cwd: str | None = None,
        env: dict[str, str] | None = None,
        timeout_sec: int | None = None,
        user: str | int | None = None,
    ) -> ExecResult:
        """The server's limit for a command holds, whatever `timeout_sec` is."""
        episode = self.started()
        output = await self._pane.answer(command) or await harness.run_alone(
            episode, command, cwd=cwd, env=self._merge_env(env), user=self._resolve_user(user)
        )
        return ExecResult(stdout=output.stdout, stderr=output.stderr, return_code=output.exit_code)

    async def upload_file(self, source_path: Path | str, target_path: str) -> None:
        if not _is_harbors(target_path):
            await harness.write_file(self.started(), target_path, Path(source_path).read_bytes())

    async def upload_dir(self, source_dir: Path | str, target_dir: str) -> None:
        for path in filter(Path.is_file, sorted(Path(source_dir).rglob("*"))):
            await self.upload_file(path, f"{target_dir}/{path.relative_to(source_dir).as_posix()}")

    async def download_file(self, source_path: str, target_path: Path | str) -> None:
        if not _is_harbors(source_path):
            Path(target_path).write_bytes(await harness.read_file(self.started(), source_path))
        elif source_path.endswith(".cast"):
            Path(target_path).write_text(self._pane.recording(), encoding="utf-8")

    async def download_dir(self, source_dir: str, target_dir: Path | str) -> None:
        if not _is_harbors(source_dir):
            raise NotImplementedError("A rootgym machine gives up single files, each for a step, and no folders.")
        Path(target_dir).mkdir(parents=True, exist_ok=True)
        if source_dir == "/logs/agent":
            await self.download_file(f"{source_dir}/recording.cast", Path(target_dir, "recording.cast"))

    async def download_dir_filtered(self, *, source_dir: str, target_dir: Path | str, **_: object) -> None:
        await self.download_dir(source_dir, target_dir)

    async def is_dir(self, path: str, user: str | int | None = None) -> bool:
        return _is_harbors(path) or bool(await super().is_dir(path, user))

    async def ensure_dirs(self, dirs: Sequence[str | PurePath], *, chmod: bool = True) -> ExecResult | None:
        return await super().ensure_dirs([path for path in dirs if not _is_harbors(path)], chmod=chmod)

    def started(self) -> Episode:
        if self.episode is None:
            raise RuntimeError("The environment has not started.")
        return self.episode


class Verifier(BaseVerifier):
    async def verify(self) -> VerifierResult:
        if not isinstance(self.environment, Environment):
            raise TypeError("This verifier needs --env rootgym.harbor:Environment.")
        verdict = await harness.verdict_of(self.environment.started())
        (self.trial_paths.verifier_dir / "verdict.json").write_text(json.dumps(dataclasses.asdict(verdict), indent=2))
        return VerifierResult(rewards={"reward": verdict.score})
