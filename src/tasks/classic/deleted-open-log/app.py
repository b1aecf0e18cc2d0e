#!/usr/bin/python3
"""Saves each order that is posted to it, and logs it. The signal {{signal}} makes it reopen the log."""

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
    if request.method != "POST":
        return 200, "post an order here\n"
    number = os.urandom(4).hex()
    with open(f"{{orders}}/{number}.txt", "x") as order:
        order.write(request.body)
    os.write(log, f"{time.strftime('%F %T')} order {number}: {request.body}\n".encode())
    return 201, f"saved as {number}\n"


log = os.open(LOG, FLAGS, 0o640)
for other in (signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2):
    signal.signal(other, signal.SIG_IGN)
signal.signal(signal.Signals["SIG{{signal}}"], reopen)
with open("{{pidFile}}", "w") as pid_file:
    pid_file.write(f"{os.getpid()}\n")
microweb.serve(int("{{port}}"), handle)
