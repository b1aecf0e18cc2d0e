"""Spans and logs in OpenTelemetry's data model, and all else that the recorder is told."""

import json
import random
import sys
from dataclasses import dataclass, field
from typing import Any, TextIO

import clock

Json = dict[str, Any]

MOST_ATTRIBUTE_CHARACTERS = 1500
#: Of a quote or an order, an entry span has only the bottom line.
ITEMS = ("lines", "subtotal", "discount", "tax", "shipping", "extras")

recorder: TextIO = sys.stdout
#: Of each service that has been released.
versions: dict[str, str] = {}

_ids = random.Random()
_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode
_encode_sorted = json.JSONEncoder(separators=(",", ":"), check_circular=False, sort_keys=True).encode


def emit(kind: str, /, **fields: object) -> None:
    recorder.write(_encode({"type": kind, **fields}) + "\n")


def flat(value: object) -> object:
    """An attribute's value is a number or a text."""
    if isinstance(value, list | dict):
        return _encode_sorted(value).replace('"', "")[:MOST_ATTRIBUTE_CHARACTERS]
    return value


@dataclass
class Trace:
    #: Whether its spans have all that was asked and answered. Few do, as bodies are dear to store.
    keeps_bodies: bool = False
    id: str = field(default_factory=lambda: f"{_ids.getrandbits(128):032x}")
    #: Who called each service.
    callers: dict[str, str] = field(default_factory=dict)


class Span:
    def __init__(self, service: str, name: str, kind: str, parent: "Span | Trace", attributes: Json) -> None:
        self.service, self.name, self.kind, self.attributes = service, name, kind, attributes
        self.trace: Trace = parent.trace if isinstance(parent, Span) else parent
        self.parent_id: str | None = parent.id if isinstance(parent, Span) else None
        self.id: str = f"{_ids.getrandbits(64):016x}"
        self.version, self.start = versions.get(service), clock.now

    def note(self, prefix: str, body: Json) -> None:
        is_whole = self.trace.keeps_bodies
        if is_whole or not self.parent_id:
            names = [name for name in sorted(body) if is_whole or name not in ITEMS]
            self.attributes |= {f"{prefix}.{name}": flat(body[name]) for name in names}

    def end(self, error: str | None = None) -> None:
        identity = [self.trace.id, self.id, self.parent_id, self.service, self.version, self.name, self.kind]
        outcome = ["OK" if error is None else "ERROR", error, _encode(self.attributes)]
        emit("span", row=[*identity, self.start, clock.now, *outcome])


def log(service: str, severity: str, body: str, trace: Trace | None = None) -> None:
    emit("log", row=[clock.now, service, versions.get(service), severity, body, trace and trace.id])
