#!/usr/bin/python3
"""Files each document that is posted to it."""

import os
import sys

import microweb

NAME = os.path.basename(sys.argv[0])
settings = microweb.settings(sys.argv[1])
for key in settings:
    settings[key] = os.environ.get(f"{NAME}_{key}".upper()) or settings[key]


def handle(request: microweb.Request) -> microweb.Reply:
    if request.method != "POST":
        return 200, "post a document here\n"
    if len(request.body) > int(settings["max_bytes"]):
        return 413, "too large\n"
    number = os.urandom(4).hex()
    with open(f"{settings['store']}/{settings['series']}-{number}.txt", "x") as document:
        document.write(request.body)
    return 201, f"filed as {number}\n"


microweb.log(f"starting with {sys.argv[1]}")
microweb.serve(int(settings["port"]), handle)
