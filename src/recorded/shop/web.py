"""JSON over HTTP between the shop's services, with tracing."""

import json
import os
import select
import socket
from collections.abc import Callable

import clock
from telemetry import Json, Span, log

Handler = Callable[[Json], Json]

PORTS: dict[str, int] = json.loads(os.environ["SERVICE_PORTS"])

_routes: dict[str, Handler] = {}
_connections: dict[str, socket.socket] = {}


class Refusal(Exception):
    """An answer other than 200. Below 500 it is no failure of the shop's."""

    def __init__(self, status: int, reason: str) -> None:
        super().__init__(reason)
        self.status = status


def route(path: str) -> Callable[[Handler], Handler]:
    return lambda handler: _routes.setdefault(path, handler)


def connection_to(peer: str) -> socket.socket:
    """Kept open between calls. One that is readable while idle has been closed by its peer."""
    kept = _connections.get(peer)
    if kept and not select.select([kept], [], [], 0)[0]:
        return kept
    if kept:
        _connections.pop(peer).close()
    fresh = socket.socket()
    fresh.connect(("127.0.0.1", PORTS[peer]))
    _connections[peer] = fresh
    return fresh


def _receive(connection: socket.socket) -> tuple[list[str], dict[str, str], bytes]:
    data = b""
    while True:
        chunk = connection.recv(65536)
        if not chunk:
            raise ConnectionResetError("the peer closed the connection")
        data += chunk
        head, blank, body = data.partition(b"\r\n\r\n")
        if blank:
            first, *lines = head.decode().split("\r\n")
            headers = {name.lower(): value for name, _, value in (line.partition(": ") for line in lines)}
            if len(body) >= int(headers.get("content-length", 0)):
                return first.split(" "), headers, body


def _send(connection: socket.socket, first: str, headers: dict[str, str], value: Json) -> None:
    body = json.dumps(value)
    lines = "".join(f"{name}: {text}\r\n" for name, text in headers.items())
    connection.sendall(f"{first}\r\n{lines}Content-Length: {len(body)}\r\n\r\n{body}".encode())


def post(peer: str, path: str, headers: dict[str, str], request: Json) -> tuple[int, Json]:
    connection = connection_to(peer)
    _send(connection, f"POST {path} HTTP/1.1", {"Host": peer, **headers}, request)
    first, _, body = _receive(connection)
    return int(first[1]), json.loads(body)


def call(peer: str, path: str, **request: object) -> Json:
    with Span(f"{peer} {path}", "CLIENT", {"peer.service": peer}) as span:
        status, reply = post(peer, path, {"traceparent": span.traceparent}, request)
        span.attributes["http.response.status_code"] = status
        if status >= 500:
            raise Refusal(502, f"{peer} answered {status}")
    if status != 200:
        raise Refusal(status, reply["error"])
    return reply


def _where(error: BaseException) -> str:
    """The last line of the service's own code that the error went through."""
    place, step = "", error.__traceback__
    while step:
        code = step.tb_frame.f_code
        if code.co_filename.endswith("app.py"):
            place = f" in {code.co_name} (app.py:{step.tb_lineno})"
        step = step.tb_next
    return place


def _answer(connection: socket.socket) -> None:
    (_, path, _), headers, body = _receive(connection)
    with Span(path, "SERVER", {}, headers["traceparent"]) as span:
        if "x-forwarded-for" in headers:
            span.attributes["client.address"] = headers["x-forwarded-for"]
        try:
            status, reply = 200, _routes[path](json.loads(body))
        except Exception as error:
            status, reply = error.status if isinstance(error, Refusal) else 500, {"error": str(error)}
            if status >= 500:
                span.fail(error)
                log("ERROR", f"{path} failed: {type(error).__name__}: {error}{_where(error)}")
        span.attributes["http.response.status_code"] = status
    _send(connection, f"HTTP/1.1 {status} -", {"X-Served-At": str(clock.now())}, reply)


def serve() -> None:
    """One request at a time, on the socket that the supervisor has opened."""
    listener = socket.socket(fileno=0)
    sockets = [listener]
    log("INFO", f"listening on port {listener.getsockname()[1]}")
    os.close(1)
    while True:
        for ready in select.select(sockets, [], [])[0]:
            if ready is listener:
                sockets.append(listener.accept()[0])
                continue
            try:
                _answer(ready)
            except ConnectionError:
                sockets.remove(ready)
                ready.close()
