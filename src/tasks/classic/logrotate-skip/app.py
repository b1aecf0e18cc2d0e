#!/usr/bin/python3
"""Records each event that is posted to it. Reopens its log on SIGHUP."""

import os
import signal
import time

import microweb

LOG = "{{log}}"
FLAGS = os.O_WRONLY | os.O_APPEND | os.O_CREAT


def reopen(*_: object) -> None:
    fresh = os.open(LOG, FLAGS, 0o640)
    os.dup2(fresh, log)
    os.close(fresh)


def handle(request: microweb.Request) -> microweb.Reply:
    os.write(log, f"{time.strftime('%F %T')} {request.method} {request.path} {request.body}\n".encode())
    return 200, "recorded\n"


log = os.open(LOG, FLAGS, 0o640)
signal.signal(signal.SIGHUP, reopen)
microweb.serve(int("{{port}}"), handle)
