"""Clients of Redis and PostgreSQL, with tracing."""

import socket
import struct
import weakref
from typing import BinaryIO

from telemetry import Span
from web import connection_to

_logged_in: weakref.WeakSet[socket.socket] = weakref.WeakSet()


class StoreError(Exception):
    pass


def redis(*words: object) -> list[str]:
    """The reply as a list, which is empty for nil."""
    with Span(f"redis {words[0]}", "CLIENT", {"peer.service": "redis", "db.redis.key": words[1]}):
        connection = connection_to("redis")
        parts = "".join(f"${len(str(word).encode())}\r\n{word}\r\n" for word in words)
        connection.sendall(f"*{len(words)}\r\n{parts}".encode())
        with connection.makefile("rb") as reader:
            return _redis_reply(reader)


def _redis_reply(reader: BinaryIO) -> list[str]:
    line = reader.readline().decode().rstrip()
    if line[0] == "-":
        raise StoreError(line[1:])
    if line[0] == "*":
        return [item for _ in range(int(line[1:])) for item in _redis_reply(reader)]
    if line[0] == "$":
        return [] if line == "$-1" else [reader.read(int(line[1:]) + 2)[:-2].decode()]
    return [line[1:]]


def sql(query: str, *values: object) -> list[list[str]]:
    with Span(f"postgres {query.split()[0]}", "CLIENT", {"peer.service": "postgres", "db.query.text": query}):
        connection = connection_to("postgres")
        if connection not in _logged_in:
            connection.sendall(_message(b"", b"\0\3\0\0user\0postgres\0\0"))
            _rows(connection)
            _logged_in.add(connection)
        texts = [str(value).encode() for value in values]
        bound = struct.pack("!H", len(texts)) + b"".join(struct.pack("!I", len(text)) + text for text in texts)
        parse, bind = _message(b"P", b"\0" + query.encode() + b"\0\0\0"), _message(b"B", bytes(4) + bound + bytes(2))
        connection.sendall(parse + bind + _message(b"E", bytes(5)) + _message(b"S", b""))
        return _rows(connection)


def _message(kind: bytes, body: bytes) -> bytes:
    return kind + struct.pack("!I", len(body) + 4) + body


def _rows(connection: socket.socket) -> list[list[str]]:
    rows, problem = [], None
    with connection.makefile("rb") as reader:
        while head := reader.read(5):
            body = reader.read(struct.unpack("!I", head[1:])[0] - 4)
            if head[:1] == b"Z":
                break
            if head[:1] == b"D":
                rows.append(_columns(body))
            if head[:1] == b"E":
                problem = next(field[1:] for field in body.decode().split("\0") if field.startswith("M"))
    if problem:
        raise StoreError(problem)
    return rows


def _columns(row: bytes) -> list[str]:
    columns, at = [], 2
    while at < len(row):
        end = at + 4 + max(0, struct.unpack_from("!i", row, at)[0])
        columns.append(row[at + 4 : end].decode())
        at = end
    return columns
