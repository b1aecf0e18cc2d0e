#!/usr/bin/python3
"""Adds to a shop's running total in the store: /add?shop=NAME&amounts=1,2,3. Each amount has a connection to itself.

Arguments are files of settings, or KEY=VALUE. The last word on a key counts.
  warm       connections that are opened at the start, and kept
  keep_idle  idle connections that a pool keeps, if that is more than warm. 0: any number
  pool_per   "process", or "shop" for a pool for each shop
  on_error   when the store refuses a command: "close" the connection, or "detach" it for a debugger
"""

import _thread
import socket
import sys
import time

import microweb

CONNECT_TIMEOUT_S = 3

settings: dict[str, str] = {}
for argument in sys.argv[1:]:
    key, is_pair, value = argument.partition("=")
    settings |= {key: value} if is_pair else microweb.settings(argument)
warm, keep_idle = int(settings["warm"]), int(settings["keep_idle"])
opened: set[socket.socket] = set()
pools: dict[str, list[socket.socket]] = {"": []}
one_at_a_time = _thread.allocate_lock()


def connect() -> socket.socket:
    connection = socket.socket()
    connection.settimeout(CONNECT_TIMEOUT_S)
    connection.connect((b"127.0.0.1", int(settings["store_port"])))
    opened.add(connection)
    return connection


def close(connection: socket.socket) -> None:
    opened.discard(connection)
    connection.close()


def drain() -> None:
    for connection in list(opened):
        close(connection)
    for pool in pools.values():
        pool.clear()


def add(shop: str, amounts: list[str]) -> microweb.Reply:
    pool = pools.setdefault(shop if settings["pool_per"] == "shop" else "", [])
    taken = [(pool or pools[""]).pop() if pool or pools[""] else connect() for _ in amounts]
    reply = ""
    for connection, amount in zip(taken, amounts, strict=True):
        connection.sendall(f"INCRBY {settings['prefix']}:{shop} {amount}\r\n".encode())
        reply = connection.recv(256).decode()
        if not reply:
            raise ConnectionResetError("the store has hung up")
        if reply.startswith("-"):
            if settings["on_error"] != "detach":
                close(connection)
        elif keep_idle and len(pool) >= max(keep_idle, warm):
            close(connection)
        else:
            pool.append(connection)
    return 400 if reply.startswith("-") else 200, f"{reply[1:].strip()}\n"


def handle(request: microweb.Request) -> microweb.Reply:
    query = dict(pair.partition("=")[::2] for pair in request.query.split("&"))
    with one_at_a_time:
        if request.path == "/drain":
            drain()
        if request.path != "/add":
            return 200, f"open {len(opened)}\nprefix {settings['prefix']}\n"
        shop, amounts = query["shop"], query["amounts"].split(",")
        try:
            try:
                return add(shop, amounts)
            except ConnectionError:
                # The store has been restarted, so all the old connections are dead.
                drain()
                return add(shop, amounts)
        except OSError as error:
            microweb.log(f"no connection to the store, with {len(opened)} open: {error}")
            drain()
            return 503, "the store is away\n"


while len(opened) < warm:
    try:
        pools[""].append(connect())
    except ConnectionRefusedError:
        time.sleep(0.02)
    except OSError as error:
        microweb.log(f"starting with only {len(opened)} connections: {error}")
        break
microweb.serve(int(settings["port"]), handle)
