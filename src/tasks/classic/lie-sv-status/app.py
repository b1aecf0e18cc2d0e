#!/usr/bin/python3
"""Looks up a code in a table: GET /CODE."""

import os
import signal
import sys

import microweb

settings = microweb.settings(sys.argv[1])
pidfile = settings.get("pidfile")


def handle(request: microweb.Request) -> microweb.Reply:
    value = microweb.settings(settings["table"]).get(request.path[1:])
    return (200, f"{value}\n") if value else (404, f"no entry for {request.path[1:]}\n")


def leave(number: int, _frame: object) -> None:
    microweb.log(f"exiting on {signal.Signals(number).name}")
    if pidfile:
        os.unlink(pidfile)
    os._exit(0)


if settings.get("daemonize") == "yes":
    if os.fork():
        os._exit(0)
    os.setsid()
if pidfile:
    if os.path.exists(pidfile):
        sys.exit(f"{pidfile} exists: already running?")
    with open(pidfile, "w") as record:
        record.write(f"{os.getpid()}\n")
signal.signal(signal.SIGHUP, leave)
signal.signal(signal.SIGTERM, leave)
microweb.log(f"starting as process {os.getpid()}")
microweb.serve(int(settings["port"]), handle)
