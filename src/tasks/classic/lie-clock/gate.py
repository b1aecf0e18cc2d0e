#!/usr/bin/python3
"""Lets in whoever shows a valid token: /enter?token=TOKEN."""

import hmac
import sys
import time

import microweb

settings = microweb.settings(sys.argv[1])
leeway_s = int(settings["leeway_s"])


def objection(token: str) -> str | None:
    claims, _, signature = token.rpartition(".")
    if not hmac.compare_digest(signature, hmac.digest(settings["key"].encode(), claims.encode(), "sha256").hex()):
        return "bad signature"
    _, issued, expires = claims.split(".")
    if time.time() < int(issued) - leeway_s:
        return "token not valid yet"
    if time.time() > int(expires) + leeway_s:
        return "token expired"
    return None


def handle(request: microweb.Request) -> microweb.Reply:
    token = request.query.removeprefix("token=")
    user, reason = token.partition(".")[0], objection(token)
    microweb.log(f"{user}: {reason or 'let in'}")
    return (401, f"{reason}\n") if reason else (200, f"welcome {user}\n")


microweb.serve(int(settings["gate_port"]), handle)
