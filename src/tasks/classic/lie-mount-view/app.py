#!/usr/bin/python3
"""Quotes from the published lists: /LIST/ITEM. It keeps nothing, and reads the list for every request."""

import sys

import microweb

port, lists = int(sys.argv[1]), sys.argv[2]


def handle(request: microweb.Request) -> microweb.Reply:
    name, _, item = request.path[1:].partition("/")
    if not name.isalpha():
        return 400, "ask for /LIST/ITEM\n"
    path = f"{lists}/{name}/current.txt"
    amount = microweb.settings(path).get(item)
    microweb.log(f"{item}: {amount}, from {path}")
    return (200, f"{amount}\n") if amount else (404, "no such item\n")


microweb.serve(port, handle)
