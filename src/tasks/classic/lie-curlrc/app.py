#!/usr/bin/python3
"""Tells how much of an article is in stock: GET /stock/ARTICLE."""

import os
import sys

import microweb

settings = microweb.settings(sys.argv[1])


def handle(request: microweb.Request) -> microweb.Reply:
    article = request.path.removeprefix("/stock/")
    path = f"{settings['data']}/{article}"
    if not article.isalnum() or not os.path.exists(path):
        return 404, "no such article\n"
    with open(path) as record:
        return 200, f"{record.read().strip()} (worker {os.getpid()})\n"


microweb.log(f"starting on port {settings['port']}")
microweb.serve(int(settings["port"]), handle)
