#!/usr/bin/python3
"""Keeps a connection open to each device. A device sends its name, and is welcomed."""

import os
import resource
import select
import socket
import sys

import microweb

settings = microweb.settings(sys.argv[1])
if "rlimit_nofile" in settings:
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(int(settings["rlimit_nofile"]), hard), hard))

devices: dict[int, socket.socket] = {}
events = select.epoll()
# Given up for a moment when there is no other, so that a device is turned away and not left waiting.
spare = os.dup(2)
listener = socket.socket()
listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
listener.bind((b"127.0.0.1", int(settings["port"])))
listener.listen(512)
events.register(listener, select.EPOLLIN)


def admit() -> None:
    global spare
    try:
        device = listener.accept()[0]
    except OSError as error:
        microweb.log(f"accept failed with {len(devices)} connected: {error}")
        os.close(spare)
        listener.accept()[0].close()
        spare = os.dup(2)
        return
    devices[device.fileno()] = device
    events.register(device, select.EPOLLIN)


def hear(fd: int) -> None:
    try:
        if name := devices[fd].recv(256):
            devices[fd].sendall(b"welcome " + name)
            return
    except OSError:
        pass
    devices.pop(fd).close()


microweb.log(f"starting with {sys.argv[1]}")
while True:
    ready = [fd for fd, _ in events.poll()]
    # Those that have left make room first.
    for fd in devices.keys() & ready:
        hear(fd)
    if listener.fileno() in ready:
        admit()
