#!/usr/bin/python3
"""Signs visitors in. Each session is a file, last modified when it was last used."""

import os
import sys

import microweb

settings = microweb.settings(sys.argv[1])


def handle(request: microweb.Request) -> microweb.Reply:
    if request.method != "POST":
        return 200, "post a name to sign in\n"
    token = os.urandom(8).hex()
    shard = f"{settings['sessions']}/{token[0]}"
    os.makedirs(shard, exist_ok=True)
    with open(f"{shard}/sess_{token}", "x") as session:
        session.write(request.body)
    return 201, f"session {token}\n"


microweb.serve(int(settings["port"]), handle)
