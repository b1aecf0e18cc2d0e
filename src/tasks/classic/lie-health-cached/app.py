#!/usr/bin/python3
"""One node of the shop: POST /order, GET /catalogue and GET /health."""

import os
import sys

import microweb

settings = microweb.settings(sys.argv[1])
spool = settings["spool"]


def trouble() -> str | None:
    if not os.access(spool, os.W_OK | os.X_OK):
        return f"cannot write to {spool}"
    if len(os.listdir(spool)) >= int(settings["most_orders"]):
        return f"{spool} is at its limit"
    return None


def handle(request: microweb.Request) -> microweb.Reply:
    if request.path == "/catalogue":
        return 200, f"catalogue, rendering {os.urandom(4).hex()}\n"
    if request.path == "/health":
        reason = "draining" if os.path.exists(settings["drain_flag"]) else trouble()
        return (503, f"{reason}\n") if reason else (200, f"ok (worker {os.getpid()})\n")
    if (request.method, request.path) != ("POST", "/order"):
        return 404, "no such page\n"
    if trouble():
        return 500, "order failed\n"
    number = os.urandom(4).hex()
    with open(f"{spool}/{number}", "x") as order:
        order.write(request.body)
    return 201, f"order {number}\n"


microweb.log(f"starting with {sys.argv[1]}")
microweb.serve(int(settings["port"]), handle)
