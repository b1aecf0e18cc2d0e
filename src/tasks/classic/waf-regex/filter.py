#!/usr/bin/python3
"""Answers nginx's auth_request: 200 to let a request in, 403 if a rule matches it, 503 if it cannot tell."""

import re
import signal
import socket
import sys
from urllib.parse import unquote_plus

import microweb

MOST_CPU_S = 0.25
MOST_FIELD_CHARACTERS = 4096

Rule = tuple[str, str, re.Pattern[str]]


def load(path: str, definitions: dict[str, str]) -> list[Rule]:
    with open(path) as lines:
        rows = [line.strip().split(None, 2) for line in lines if line.strip() and not line.lstrip().startswith("#")]
    return [
        (name, field, re.compile(re.sub(r"%\{(\w+)\}", lambda use: definitions[use[1]], pattern), re.IGNORECASE))
        for name, field, pattern in rows
    ]


def give_up(*_: object) -> None:
    raise TimeoutError


def judge(request: microweb.Request) -> int:
    path, _, query = request.headers.get("x-original-uri", "/").partition("?")
    fields = {"path": unquote_plus(path), "query": unquote_plus(query)}
    fields |= {name: request.headers[name] for name in ("user-agent", "cookie", "referer") if name in request.headers}
    if any(len(value) > MOST_FIELD_CHARACTERS for value in fields.values()):
        microweb.log("too long to inspect")
        return 503
    try:
        signal.setitimer(signal.ITIMER_VIRTUAL, MOST_CPU_S)
        matched = next((name for name, field, pattern in rules if pattern.search(fields.get(field, ""))), None)
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    except TimeoutError:
        microweb.log(f"gave up on {fields}")
        return 503
    if matched:
        microweb.log(f"{matched} refused {fields}")
    return 403 if matched else 200


def answer(connection: socket.socket) -> None:
    connection.settimeout(2)
    with connection, connection.makefile("rb") as stream:
        head = b""
        while (line := stream.readline(1 << 16)).strip():
            head += line
        status = judge(microweb.Request(head.decode(errors="replace").rstrip(), ""))
        connection.sendall(f"HTTP/1.0 {status} Judged\r\nContent-Length: 0\r\n\r\n".encode())


settings = microweb.settings(sys.argv[1])
rules = load(settings["rules"], microweb.settings(settings["definitions"]))
signal.signal(signal.SIGVTALRM, give_up)
microweb.log(f"loaded {len(rules)} rules")
with socket.create_server(("127.0.0.1", int(settings["port"]))) as listener:
    while True:
        try:
            answer(listener.accept()[0])
        except (OSError, ValueError):
            continue
