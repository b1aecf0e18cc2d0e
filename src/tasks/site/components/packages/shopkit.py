"""What the shop's Python services share: money, and the job queue."""

from __future__ import annotations

import os
import socket
from typing import BinaryIO

Reply = str | list["Reply"] | None


def gross(net_cents: int, vat_percent: int) -> int:
    """What the customer pays, to the nearest cent."""
    return (net_cents * (100 + vat_percent) + 50) // 100


class RedisError(OSError):
    pass


class Redis:
    def __init__(self, host: str, port: int, password: str | None = None) -> None:
        try:
            self.socket = socket.create_connection((host, port), timeout=2)
        except OSError as error:
            raise RedisError(f"cannot reach {host}:{port}: {error}") from None
        self.stream: BinaryIO = self.socket.makefile("rb")
        if password:
            self.call("AUTH", password)

    def call(self, *words: str) -> Reply:
        parts = [f"${len(word.encode())}\r\n{word}\r\n" for word in words]
        self.socket.sendall(f"*{len(parts)}\r\n{''.join(parts)}".encode())
        return self._read()

    def strings(self, *words: str) -> list[str]:
        reply = self.call(*words)
        return [str(item) for item in reply] if isinstance(reply, list) else []

    def _read(self) -> Reply:
        line = self.stream.readline().decode().rstrip()
        kind, rest = line[:1], line[1:]
        if kind in ("", "-"):
            raise RedisError(f"redis: {rest or 'connection closed'}")
        if kind not in "$*":
            return rest
        if rest == "-1":
            return None
        if kind == "*":
            return [self._read() for _ in range(int(rest))]
        return self.stream.read(int(rest) + 2)[:-2].decode(errors="replace")


def queue() -> Redis:
    """The Redis that holds the queue: the one that the sentinels name, if there are any."""
    host, port = os.environ.get("REDIS_HOST", ""), os.environ.get("REDIS_PORT", "6379")
    for sentinel in filter(None, os.environ.get("REDIS_SENTINELS", "").split(",")):
        try:
            host, port = Redis(sentinel, 26379).strings("SENTINEL", "get-master-addr-by-name", "shop")
            break
        except (OSError, ValueError):
            continue
    return Redis(host, int(port), os.environ.get("REDIS_PASSWORD"))
