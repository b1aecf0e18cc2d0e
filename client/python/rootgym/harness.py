"""What Harbor and Inspect share: a gym, a choice of rows, and a machine that takes commands which stand alone."""

import base64
import os
import shlex
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from .episode import Episode, Output, Verdict
from .gym import Gym, Row
from .reply.submit import is_submit


@cache
def shared_gym() -> Gym:
    """From ROOTGYM_URL, since harnesses write their arguments into logs, and a URL may hold a token."""
    return Gym(os.environ.get("ROOTGYM_URL", "http://127.0.0.1:8000").split(","), score_scale="unit")


def choose_rows(names: Sequence[str], split: str | None, count: int, seed: int) -> list[dict[str, Any]]:
    """`count` seeds of each task and suite from `seed` on, or that many rows of a split, drawn by `seed`."""
    if bool(names) == bool(split):
        raise ValueError("Give either tasks and suites, or a split.")
    if count < 1:
        raise ValueError(f"The count must be at least 1, not {count}.")
    if split:
        return shared_gym().rows(split, sample=count, sample_seed=seed)
    return shared_gym().rows_of(*names, seeds=range(seed, seed + count))


def name_of(row: Row) -> str:
    return f"{row['task']}-s{row['seed']}" + (f"-r{row['index']}" if "index" in row else "")


async def start(row: Row) -> Episode:
    episode = await shared_gym().start(row)
    if episode.failure:
        raise episode.failure
    return episode


async def verdict_of(episode: Episode) -> Verdict:
    """A failure of ours is raised, so that the harness records an error and no score."""
    await episode.finish()
    if episode.verdict is None:
        raise episode.failure or RuntimeError("The episode was not graded.")
    return episode.verdict


async def run_alone(
    episode: Episode,
    command: str,
    *,
    cwd: str | None = None,
    env: Mapping[str, str] | None = None,
    user: str | int | None = None,
    stdin: bytes | None = None,
) -> Output:
    """One step, which leaves the shell's directory and variables as they were."""
    if is_submit(command):
        return await episode.run(command)
    line = f"eval {shlex.quote(command)}"
    if user not in (None, "root", 0, "0"):
        line = f'runuser -u "$(id -nu -- {shlex.quote(str(user))})" -- bash -c {shlex.quote(command)}'
    if stdin is not None:
        line = f"printf %s '{base64.b64encode(stdin).decode()}' | base64 -d | {line}"
    before = [f"cd -- {shlex.quote(cwd)}"] if cwd else []
    before += [f"export {shlex.quote(f'{name}={value}')}" for name, value in (env or {}).items()]
    return await episode.run(f"({' && '.join([*before, line])})")


async def write_file(episode: Episode, path: str, contents: bytes, user: str | None = None) -> None:
    quoted = shlex.quote(path)
    _check(
        path,
        await run_alone(episode, f'mkdir -p -- "$(dirname -- {quoted})" && cat >{quoted}', user=user, stdin=contents),
    )


async def read_file(episode: Episode, path: str, user: str | None = None) -> bytes:
    output = _check(path, await run_alone(episode, f"base64 -w0 <{shlex.quote(path)}", user=user))
    try:
        return base64.b64decode(output.stdout, validate=True)
    except ValueError:
        raise OSError(f"{path} is too large for one step's output. Raise max_output_bytes.") from None


_ERRORS = {"No such file": FileNotFoundError, "Is a directory": IsADirectoryError, "Permission denied": PermissionError}


def _check(path: str, output: Output) -> Output:
    if output.exit_code != 0:
        error = next((error for words, error in _ERRORS.items() if words in output.stderr), OSError)
        raise error(f"{path}: {output.stderr.strip()}")
    return output
