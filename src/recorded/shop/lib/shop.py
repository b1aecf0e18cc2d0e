"""Runs a service. It reaches all else through the mesh, a line of JSON at a time, and the mesh traces each call."""

import json
import os
import sys
from collections.abc import Callable
from typing import Any

Handler = Callable[..., Any]

_handlers: dict[tuple[str, str], Handler] = {}
_settings: dict[str, Any] = {}


class Halt(Exception):
    """Ends a request, with the last words to the mesh."""


def _say(*words: object) -> Any:
    os.write(1, json.dumps(words).encode() + b"\n")
    return json.loads(sys.stdin.buffer.readline())


def _ask(*words: object) -> Any:
    status, body = _say(*words)
    if status != 200:
        raise Halt("pass")
    return body


def call(peer: str, path: str, request: object) -> Any:
    """A failure ends the request, and is passed on."""
    return _ask("call", peer, path, request)


def attempt(peer: str, path: str, request: object) -> Any:
    """None on a failure."""
    status, body = _say("call", peer, path, request)
    return body if status == 200 else None


def sql(query: str, *values: object) -> Any:
    return _ask("postgres", query, *values)


def redis(*words: object) -> Any:
    return _ask("redis", *words)


def report(severity: str, text: str) -> None:
    _ask("log", severity, text)


def minute() -> Any:
    return _ask("minute")


def refuse(status: int, reason: str) -> None:
    raise Halt("reply", status, {"error": reason})


def setting(name: str) -> Any:
    return _settings[name]


def flag(name: str, customer: str) -> bool:
    """A flag is a setting: the percentage of customers who have it, by the last two digits of their ids."""
    return bool(int(customer[-2:]) < _settings[name])


def provide(kind: str, name: str, handler: Handler) -> None:
    _handlers[kind, name] = handler


def provided(kind: str, name: str) -> Handler | None:
    return _handlers.get((kind, name))


def route(path: str, handler: Handler) -> None:
    provide("route", path, handler)


def sort_by(items: list[Any], key: Handler) -> list[Any]:
    return sorted(items, key=key)


def _answer(path: str, request: object) -> tuple[object, ...]:
    try:
        handler = provided("route", path)
        return ("reply", 200, handler(request)) if handler else ("reply", 404, {"error": "no such page"})
    except Halt as halt:
        return halt.args
    except Exception as error:
        step = error.__traceback__
        while step and step.tb_next:
            step = step.tb_next
        place = step and f"{os.path.basename(step.tb_frame.f_code.co_filename)}:{step.tb_lineno}"
        return "crash", f"{type(error).__name__}: {error} ({place})"


def serve(folder: str) -> None:
    sys.modules["shop"] = sys.modules[__name__]
    for name in sorted(os.listdir(folder)):
        with open(f"{folder}/{name}") as file:
            exec(compile(file.read(), name, "exec"), {})
    path, request, settings = json.loads(sys.stdin.buffer.readline())
    while True:
        _settings.update(settings or {})
        path, request, settings = _say(*_answer(path, request))


if __name__ == "__main__":
    serve(sys.argv[1])
