#!/usr/bin/python3
"""Asks for a batch of quotes, each on a connection of its own, so that they are worked out side by side."""

import socket
import sys

import microweb

settings = microweb.settings(sys.argv[1])


def handle(request: microweb.Request) -> microweb.Reply:
    calls: list[socket.socket] = []
    try:
        for _ in range(int(settings["batch"])):
            calls.append(socket.socket())
            calls[-1].settimeout(5)
            calls[-1].connect((b"127.0.0.1", int(settings["upstream_port"])))
        for call in calls:
            call.sendall(f"GET {request.path} HTTP/1.0\r\n\r\n".encode())
        return 200, "".join(call.makefile("rb").read().decode().partition("\r\n\r\n")[2] for call in calls)
    except OSError as error:
        microweb.log(f"call {len(calls)} failed: {error}")
        return 502, "upstream unavailable\n"
    finally:
        for call in calls:
            call.close()


microweb.log(f"starting with {sys.argv[1]}")
microweb.serve(int(settings["port"]), handle)
