#!/usr/bin/python3
"""Hands customers their documents, which it has the renderer make."""

import sys

import microweb

settings = microweb.settings(sys.argv[1])
attempts = int(settings["attempts"])
deadline_s = int(settings["deadline_ms"]) / 1000


def fetch(query: str) -> microweb.Reply:
    try:
        return microweb.call(int(settings["renderer_port"]), f"/render?{query}", timeout=deadline_s)
    except TimeoutError:
        return 504, "the renderer is too slow\n"
    except OSError:
        return 502, "the renderer is away\n"


def handle(request: microweb.Request) -> microweb.Reply:
    if request.path == "/internal/settings":
        return 200, "".join(f"{key} = {value}\n" for key, value in settings.items())
    if request.path != "/document":
        return 200, "ask for /document?order=ID&pages=N\n"
    status, body = 503, "not attempted\n"
    for _ in range(attempts):
        status, body = fetch(request.query)
        if status < 500:
            break
        microweb.log(f"{request.query}: {status} {body.strip()}")
    return status, f"signed {body}" if status == 200 else body


microweb.serve(int(settings["port"]), handle)
