import asyncio
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

from .connection import Connection
from .episode import Episode
from .errors import GymError
from .patience import Patience
from .render import Observation
from .server import Server

Row = Mapping[str, Any]

RESET_OPTIONS = (
    *("task", "task_name", "task_id", "seed", "episode_id", "split", "index", "suite", "max_steps"),
    *("max_output_bytes", "reward_mode", "score_scale", "deception", "ticket_detail", "noise", "stages", "replay"),
)
_SEVERAL = (list, tuple, set, range)


def reset_options(row: Row) -> dict[str, Any]:
    """What a reset reads of a row. Its other columns may be large, or not JSON."""
    return {name: row[name] for name in RESET_OPTIONS if row.get(name) is not None}


def refuse_unknown(options: Row) -> None:
    if unknown := sorted(options.keys() - set(RESET_OPTIONS)):
        raise TypeError(f"No such reset option: {', '.join(unknown)}. They are {', '.join(RESET_OPTIONS)}.")


def _alike(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    blank = dict.fromkeys(key for row in rows for key in row)
    return [blank | row for row in rows]


class Gym:
    """One server or several, and defaults for the reset options that a row leaves out.

    `score_scale` is `centered` unless given, so that harm ranks below idling. `headers` go to every server, for a
    proxy in front of it, such as a private Space's. `on_verdict` is given each episode as it is graded.
    """

    def __init__(
        self,
        url: str | Sequence[str],
        *,
        patience: Patience | None = None,
        headers: Mapping[str, str] | None = None,
        on_verdict: Callable[[Episode], object] | None = None,
        **defaults: object,
    ) -> None:
        refuse_unknown(defaults)
        self._servers = [Server(each, headers) for each in ([url] if isinstance(url, str) else url)]
        if not self._servers:
            raise ValueError("url: expected at least one")
        self._patience = patience or Patience()
        self._defaults = {"score_scale": "centered", **reset_options(defaults)}
        self._on_verdict = on_verdict
        self._has_started = False

    @cached_property
    def tasks(self) -> dict[str, dict[str, Any]]:
        """What the server says of each task, by its id and its aliases."""
        return {name: task for task in self._post("/tasks", None) for name in (task["id"], *task["aliases"])}

    def rows(
        self,
        split: str,
        start: int | None = None,
        stop: int | None = None,
        *,
        sample: int | None = None,
        sample_seed: int = 0,
        **where: object,
    ) -> list[dict[str, Any]]:
        """A slice of a split, or those of its rows that are as `where` says, as in `level=[1, 2]`, or a sample of them.

        All rows have the same keys, since `Dataset.from_list` reads only the first one's.
        """
        lists = {name: [*each] if isinstance(each, _SEVERAL) else [each] for name, each in where.items()}
        choice = {"where": lists, "sample": sample, "sample_seed": sample_seed}
        return _alike(
            self._post("/rootgym/task_range", {"split": split, "start": start, "stop": stop, **choice})["tasks"]
        )

    def rows_of(self, *names: str, seeds: Iterable[int]) -> list[dict[str, Any]]:
        """Rows for these tasks and suites, which may be the server's own and in no split. They go seed by seed."""
        tasks: dict[str, dict[str, Any]] = {}
        for name in names:
            found = (
                [self.tasks[name]] if name in self.tasks else [t for t in self.tasks.values() if name in t["suites"]]
            )
            if not found:
                raise ValueError(f"The server has no task or suite {name!r}. `rootgym tasks` lists them.")
            tasks |= {task["id"]: {key: task[key] for key in ("difficulty", "level") if key in task} for task in found}
        return _alike([{"task": name, "seed": seed, **labels} for seed in seeds for name, labels in tasks.items()])

    def playable(self, rows: Iterable[Row]) -> list[Row]:
        """Those rows whose tasks have every lever and stage that the row, or this Gym's defaults, ask for."""

        def is_playable(row: Row) -> bool:
            options, task = self._defaults | reset_options(row), self.tasks.get(row.get("task", ""))
            levers = {"deception", "ticket_detail", "noise"} & options.keys()
            return not task or (levers <= set(task["levers"]) and set(options.get("stages", ())) <= set(task["stages"]))

        return list(filter(is_playable, rows))

    async def start(self, row: Row | None = None) -> Episode:
        """Starts an episode on the least busy server, and retries a reset that fails.

        When retries run out, the episode is a lost one. What no retry can mend is raised, and so is any failure
        while no episode has ever started: a wrong URL should stop a run, not leave it without rewards.
        """
        options = self._defaults | reset_options(row or {})
        attempt = 0
        while True:
            try:
                started = await self._reset_anywhere(options)
                return Episode(started, self._patience.heartbeat_s, self.start, self._on_verdict)
            except GymError as error:
                is_last = attempt == self._patience.retries
                if not error.retryable or (is_last and not self._has_started):
                    raise
                if is_last:
                    return Episode(error, self._patience.heartbeat_s)
            await asyncio.sleep(self._patience.backoff_s(attempt))
            attempt += 1

    async def _reset_anywhere(self, options: Row) -> tuple[Connection, Observation]:
        untried = list(self._servers)
        while True:
            server = min(untried, key=Server.rank)
            untried.remove(server)
            connection = Connection(server, self._patience)
            try:
                first = await connection.reset(options)
            except BaseException as error:
                await connection.close()
                if not (isinstance(error, GymError) and error.retryable and untried):
                    raise
                server.shun()
            else:
                self._has_started = True
                return connection, first

    def _post(self, path: str, body: Row | None) -> Any:
        for server in self._servers[:-1]:
            try:
                return server.post(path, body, self._patience.reset_s)
            except GymError as error:
                if not error.retryable:
                    raise
        return self._servers[-1].post(path, body, self._patience.reset_s)
