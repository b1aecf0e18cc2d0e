#!/usr/bin/python3
"""Queues each job that is posted to it, in Redis."""

import os
import socket
import sys

import microweb

settings = microweb.settings(sys.argv[1])


def first_readable(paths: list[str]) -> str:
    for path in paths:
        if os.access(path, os.R_OK):
            with open(path) as secret:
                return secret.read().strip()
    return ""


password = first_readable(settings["password_file"].split())


def encode(*words: str) -> bytes:
    return (f"*{len(words)}\r\n" + "".join(f"${len(word.encode())}\r\n{word}\r\n" for word in words)).encode()


def handle(request: microweb.Request) -> microweb.Reply:
    if request.method != "POST":
        return 200, "ok\n"
    with socket.socket() as redis:
        redis.connect((b"127.0.0.1", int(settings["redis_port"])))
        replies = redis.makefile("rb")
        for command in (("AUTH", password), ("RPUSH", settings["queue"], request.body)):
            redis.sendall(encode(*command))
            reply = replies.readline().decode().strip()
            if not reply.startswith(("+", ":")):
                microweb.log(f"redis: {reply or 'hung up'}")
                return 503, "cannot queue the job\n"
    return 202, "queued\n"


microweb.log(f"starting with {sys.argv[1]}")
microweb.serve(int(settings["port"]), handle)
