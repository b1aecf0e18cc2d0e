"""A small HTTP/1.0 server and client for in-house services: a thread and a connection for each request."""

from __future__ import annotations

import _thread
import os
import socket
import time
from collections.abc import Callable

MOST_BYTES = 1 << 20
READ_TIMEOUT_S = 10

Reply = tuple[int, str]


class Request:
    def __init__(self, head: str, body: str) -> None:
        first, *lines = head.split("\r\n")
        self.method, self.target, _ = first.split(" ")
        self.path, _, self.query = self.target.partition("?")
        self.headers = {name.lower(): value.strip() for name, _, value in (line.partition(":") for line in lines)}
        self.body = body


def log(message: str) -> None:
    try:
        os.write(2, f"{time.strftime('%F %T')} {message}\n".encode(errors="replace"))
    except OSError:
        pass  # A full disk must not change what a service does.


def settings(path: str) -> dict[str, str]:
    """Reads lines of `key = value`. A line that starts with # is a comment."""
    with open(path) as lines:
        pairs = [line.partition("=") for line in lines if "=" in line and not line.lstrip().startswith("#")]
    return {key.strip(): value.strip() for key, _, value in pairs}


def serve(port: int, handle: Callable[[Request], Reply], host: str = "127.0.0.1") -> None:
    with socket.socket() as listener:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind((host.encode(), port))
        listener.listen(256)
        while True:
            _thread.start_new_thread(_answer, (listener.accept()[0], handle))


def call(port: int, path: str, body: str | None = None, timeout: float = 5, host: str = "127.0.0.1") -> Reply:
    """GET, or POST if there is a body. Raises OSError if there is no reply."""
    content = (body or "").encode()
    head = f"{'GET' if body is None else 'POST'} {path} HTTP/1.0\r\nHost: {host}\r\nContent-Length: {len(content)}"
    with socket.socket() as connection:
        connection.settimeout(timeout)
        connection.connect((host.encode(), port))
        connection.sendall(f"{head}\r\n\r\n".encode() + content)
        status, _, reply = connection.makefile("rb").read(MOST_BYTES).decode(errors="replace").partition("\r\n\r\n")
    if not status.startswith("HTTP/"):
        raise ConnectionError("the connection closed without a reply")
    return int(status.split(" ")[1]), reply


def _read(connection: socket.socket) -> Request:
    connection.settimeout(READ_TIMEOUT_S)
    with connection.makefile("rb") as stream:
        head = b""
        while (line := stream.readline(MOST_BYTES)).strip() and len(head) < MOST_BYTES:
            head += line
        request = Request(head.decode(errors="replace").rstrip(), "")
        size = int(request.headers.get("content-length", 0))
        request.body = stream.read(max(0, min(size, MOST_BYTES))).decode(errors="replace")
    return request


def _answer(connection: socket.socket, handle: Callable[[Request], Reply]) -> None:
    with connection:
        try:
            request = _read(connection)
        except (OSError, ValueError):
            return
        try:
            status, body = handle(request)
        except Exception as error:
            log(f"{request.method} {request.path}: {type(error).__name__}: {error}")
            status, body = 500, "internal error\n"
        content = body.encode()
        reason = "OK" if status < 400 else "Error"
        head = f"HTTP/1.0 {status} {reason}\r\nContent-Type: text/plain\r\nContent-Length: {len(content)}\r\n\r\n"
        try:
            connection.sendall(head.encode() + content)
        except OSError:
            return
