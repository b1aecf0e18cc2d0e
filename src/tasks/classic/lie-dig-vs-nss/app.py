#!/usr/bin/python3
"""Shows the current list, as the back end has it."""

import socket
import sys

import microweb

settings = microweb.settings(sys.argv[1])


def handle(request: microweb.Request) -> microweb.Reply:
    backend = settings["backend"]
    try:
        address = socket.gethostbyname(backend)
    except OSError as error:
        return 502, f"cannot look up {backend}: {error}\n"
    try:
        return microweb.call(int(settings["backend_port"]), request.path, host=address)
    except OSError as error:
        return 502, f"cannot reach {backend} ({address}): {error}\n"


microweb.log(f"starting with {sys.argv[1]}")
microweb.serve(int(settings["port"]), handle)
