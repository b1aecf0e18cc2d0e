"""Spans and logs in OpenTelemetry's data model, sent to the collector."""

import json
import os
from types import TracebackType
from typing import Any

import clock

Json = dict[str, Any]

SERVICE = os.environ.get("SERVICE_NAME", "")
VERSION = os.environ.get("SERVICE_VERSION", "")

_collector = os.open("/run/collector", os.O_WRONLY)
_open: list["Span"] = []


def emit(kind: str, /, **fields: object) -> None:
    os.write(_collector, json.dumps({"type": kind, **fields}).encode() + b"\n")


class Span:
    def __init__(self, name: str, kind: str, attributes: Json, traceparent: str | None = None) -> None:
        self.name, self.kind, self.attributes = name, kind, attributes
        self.trace_id, self.parent_id = (traceparent or _open[-1].traceparent).split("-")[1:3]
        self.span_id = os.urandom(8).hex()
        self.traceparent: str = f"00-{self.trace_id}-{self.span_id}-01"
        self.error: str | None = None

    def fail(self, error: BaseException) -> None:
        self.attributes["error.type"] = type(error).__name__
        self.error = str(error)[:300]

    def __enter__(self) -> "Span":
        _open.append(self)
        self.start = clock.now()
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        _open.pop()
        if error:
            self.fail(error)
        emit(
            "span",
            trace_id=self.trace_id,
            span_id=self.span_id,
            parent_span_id=self.parent_id if self.parent_id.strip("0") else None,
            service=SERVICE,
            version=VERSION,
            name=self.name,
            kind=self.kind,
            start_us=self.start,
            end_us=clock.now(),
            error=self.error,
            attributes=self.attributes,
        )


def note(**values: object) -> None:
    """Adds attributes to the current span. Those that are numbers become metrics too."""
    _open[-1].attributes.update({f"app.{name}": value for name, value in values.items()})


def log(severity: str, body: str) -> None:
    trace_id = _open[-1].trace_id if _open else None
    emit("log", at_us=clock.now(), service=SERVICE, version=VERSION, severity=severity, body=body, trace_id=trace_id)
