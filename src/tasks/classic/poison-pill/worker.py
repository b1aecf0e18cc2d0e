#!/usr/bin/python3
"""Turns each order on the stream into a shipment for the warehouse."""

import json
import socket
import sys
import time
from io import BufferedRWPair

import microweb

Reply = str | None | list["Reply"]

# One step, so that a crash can neither lose a shipment nor repeat it.
SHIP = "if redis.call('XACK', KEYS[1], ARGV[1], ARGV[2]) == 1 then redis.call('RPUSH', KEYS[2], ARGV[3]) end"

settings = microweb.settings(sys.argv[1])
stream, group = settings["stream"], settings["group"]


def receive(redis: BufferedRWPair) -> Reply:
    line = redis.readline().decode().rstrip()
    kind, rest = line[:1], line[1:]
    if kind in ("", "-"):
        raise ConnectionError(rest or "redis hung up")
    if kind in "$*" and rest == "-1":
        return None
    if kind == "*":
        return [receive(redis) for _ in range(int(rest))]
    return redis.read(int(rest) + 2)[:-2].decode() if kind == "$" else rest


def call(redis: BufferedRWPair, *words: str) -> Reply:
    redis.write(f"*{len(words)}\r\n".encode() + "".join(f"${len(w.encode())}\r\n{w}\r\n" for w in words).encode())
    redis.flush()
    return receive(redis)


def shipment(fields: list[str]) -> str:
    order = json.loads(dict(zip(fields[::2], fields[1::2], strict=True))["order"])
    return f"{order['number']} {order['sku']} {int(order['quantity'])}"


def work(redis: BufferedRWPair) -> None:
    read = ("XREADGROUP", "GROUP", group, settings["consumer"], "COUNT", settings["batch"])
    reply = call(redis, *read, "STREAMS", stream, "0")
    entries: list[tuple[str, list[str]]] = reply[0][1]  # type: ignore[index, assignment]
    for entry, fields in entries:
        line = shipment(fields)
        call(redis, "EVAL", SHIP, "2", stream, settings["shipments"], group, entry, line)
        microweb.log(f"shipped {line}")
    if not entries:
        call(redis, *read, "BLOCK", "1000", "STREAMS", stream, ">")


pause = 0.02
while True:
    try:
        with socket.socket() as connection:
            connection.connect((b"127.0.0.1", int(settings["port"])))
            redis = connection.makefile("rwb")
            while True:
                work(redis)
                pause = 0.02
    except Exception as error:
        if pause > 0.3:  # Redis is often a moment behind us at boot.
            microweb.log(f"will try again: {type(error).__name__}: {error}")
        time.sleep(pause)
        pause = min(2 * pause, 1)
