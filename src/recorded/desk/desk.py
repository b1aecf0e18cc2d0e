#!/usr/bin/python3 -IS
"""The on-call desk. This only carries words to it and prints its answer: try `desk help`."""

import os
import socket
import sys

SOCKET = "/run/desk.sock"
MOST_REQUEST_BYTES = 8192
CLIENT_PATIENCE_S = 2


def listen(path: str) -> socket.socket:
    if os.path.lexists(path):
        os.unlink(path)
    return socket.create_server(path, family=socket.AF_UNIX, backlog=128)


def relay(uplink_path: str) -> None:
    """Passes on one request at a time, over the one connection that comes from outside, for as long as that lasts."""
    clients, outside = listen(SOCKET), listen(uplink_path)
    if os.fork():
        os._exit(0)
    os.setsid()
    os.closerange(0, 3)
    uplink = outside.accept()[0]
    replies = uplink.makefile("rb")
    while True:
        with clients.accept()[0] as client:
            client.settimeout(CLIENT_PATIENCE_S)
            try:
                with client.makefile("rb") as reader:
                    request = reader.readline(MOST_REQUEST_BYTES)
            except OSError:
                continue
            if not request.endswith(b"\n"):
                continue
            uplink.sendall(request)
            reply = replies.readline()
            if not reply:
                return
            try:
                client.sendall(reply)
            except OSError:
                continue


def ask(words: list[str]) -> int:
    # The relay starts with every episode, and needs neither.
    import json
    import signal

    request = json.dumps(words).encode() + b"\n"
    if len(request) > MOST_REQUEST_BYTES:
        sys.exit(f"desk: a request may have {MOST_REQUEST_BYTES} bytes")
    try:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(SOCKET)
            connection.sendall(request)
            reply = json.loads(connection.makefile("rb").readline())
    except (OSError, ValueError):
        sys.exit("desk: the line to the desk is down. It is opened again before the next step")
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    sys.stdout.write(reply["stdout"])
    sys.stderr.write(reply["stderr"])
    return int(reply["status"])


if sys.argv[1:2] == ["--relay"]:
    relay(sys.argv[2])
else:
    sys.exit(ask(sys.argv[1:]))
