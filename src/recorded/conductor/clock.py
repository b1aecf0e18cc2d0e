"""The shop's clock. Coroutines wait on it, and it jumps to the next that is due, so a busy host changes no outcome."""

import heapq
import itertools
from collections.abc import Callable, Coroutine, Generator
from typing import Any, Generic, TypeVar

T = TypeVar("T")

MILLISECOND, SECOND, MINUTE = 1000, 1_000_000, 60_000_000

#: In microseconds since 1970.
now = 0

_agenda: list[tuple[int, int, Callable[[], object]]] = []
_order = itertools.count()


def after(delay: int, action: Callable[[], object]) -> None:
    heapq.heappush(_agenda, (now + max(0, delay), next(_order), action))


class Future(Generic[T]):
    """Keeps the first value that it is given, for the one coroutine that awaits it."""

    def __init__(self) -> None:
        self.values: list[T] = []
        self.resume: Callable[[], None] | None = None

    def settle(self, value: T) -> None:
        if not self.values:
            self.values.append(value)
            if self.resume:
                after(0, self.resume)

    def __await__(self) -> Generator["Future[T]", None, T]:
        if not self.values:
            yield self
        return self.values[0]


def start(work: Coroutine[Any, None, T]) -> Future[T]:
    result: Future[T] = Future()

    def resume() -> None:
        try:
            work.send(None).resume = resume
        except StopIteration as end:
            result.settle(end.value)

    after(0, resume)
    return result


def sleep(delay: float) -> Future[None]:
    alarm: Future[None] = Future()
    after(int(delay), lambda: alarm.settle(None))
    return alarm


def run_until(end: int) -> None:
    global now
    while _agenda and _agenda[0][0] < end:
        now, _, action = heapq.heappop(_agenda)
        action()
