#!/usr/bin/python3
"""Keeps each file that a customer posts to it."""

import os
import sys

import microweb

settings = microweb.settings(sys.argv[1])


def handle(request: microweb.Request) -> microweb.Reply:
    if request.method != "POST":
        return 200, "post a file here\n"
    number = os.urandom(4).hex()
    with open(f"{settings['uploads']}/{number}.dat", "x") as upload:
        upload.write(request.body)
    return 201, f"kept as {number}\n"


microweb.serve(int(settings["port"]), handle)
