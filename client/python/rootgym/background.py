"""An event loop in a thread of its own, which keeps episodes alive while a trainer blocks in generation."""

import asyncio
import os
import threading
from collections.abc import Coroutine
from concurrent.futures import Future
from typing import Any, TypeVar

T = TypeVar("T")

_starting = threading.Lock()
#: By process id, since a thread does not survive a fork.
_loops: dict[int, asyncio.AbstractEventLoop] = {}


def schedule(work: Coroutine[Any, Any, T]) -> Future[T]:
    with _starting:
        loop = _loops.get(os.getpid())
        if loop is None:
            loop = _loops[os.getpid()] = asyncio.new_event_loop()
            threading.Thread(target=loop.run_forever, name="rootgym", daemon=True).start()
    return asyncio.run_coroutine_threadsafe(work, loop)


def wait(work: Coroutine[Any, Any, T]) -> T:
    """Blocks until the work is done. Every wait inside an episode has its limit in `Patience`."""
    return schedule(work).result()
