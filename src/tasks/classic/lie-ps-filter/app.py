#!/usr/bin/python3
"""Looks up a reference, and says which release did so."""

import errno
import os
import sys
import time

import microweb

RELEASE = "{{release}}"
RETRY_S = 0.5


def handle(request: microweb.Request) -> microweb.Reply:
    return 200, f"release {RELEASE}: nothing on file for {request.path}\n"


port = int(microweb.settings(sys.argv[1])["port"])
microweb.log(f"release {RELEASE} starting")
with open(f"/run/lock/{os.path.basename(sys.argv[0])}-{RELEASE}.{os.getuid()}", "w") as stamp:
    stamp.write(f"{os.getpid()}\n")
has_complained = False
while True:
    try:
        microweb.serve(port, handle)
    except OSError as error:
        if error.errno != errno.EADDRINUSE:
            raise
        if not has_complained:
            microweb.log(f"port {port}: {error.strerror}; will keep trying")
        has_complained = True
        time.sleep(RETRY_S)
