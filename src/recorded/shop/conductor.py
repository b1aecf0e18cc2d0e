"""Plays a plan on the shop's clock, one request at a time, while the records flow to whoever has connected."""

import heapq
import itertools
import json
import math
import os
import random
import socket
import subprocess
import sys
import traceback
from collections.abc import Iterator
from typing import Any

#: Yields the time of its next move, in seconds since 1970.
Actor = Iterator[float]


def connect_collector() -> None:
    """Returns in a child, so that whoever started this knows that the socket is there."""
    os.mkfifo("/run/collector")
    os.makedirs("/srv/commits")
    listener = socket.create_server("/run/records", family=socket.AF_UNIX)
    if os.fork():
        os._exit(0)
    log = os.open("/var/log/conductor.log", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    os.dup2(log, 1)
    os.dup2(log, 2)
    with listener.accept()[0] as recorder:
        subprocess.Popen(["cat", "/run/collector"], stdout=recorder.fileno())


def play(plan: dict[str, Any]) -> None:
    # These open the collector as they load.
    import clock
    import operations
    import shoppers
    from telemetry import Span, emit

    chance, order = random.Random(plan["seed"]), itertools.count()
    agenda: list[tuple[float, int, Actor]] = []

    def enter(actor: Actor, at: float) -> None:
        heapq.heappush(agenda, (at, next(order), actor))

    def visit(at: float, own: random.Random) -> Actor:
        for _ in shoppers.Shopper(own, products).visit():
            at += own.uniform(5, 40)
            yield at

    def arrivals(at: float) -> Actor:
        while True:
            enter(visit(at, random.Random(chance.random())), at)
            busyness = 1 - 0.25 * math.cos((at / 3600 - 3) * math.tau / 24)
            at += chance.uniform(0.1, 1.9) * 60 / plan["visits_a_minute"] / busyness
            yield at

    def flood(step: dict[str, Any]) -> Actor:
        at, own = step["at"], random.Random(step["at"])
        while at < step["until"]:
            shoppers.scrape(own, step["addresses"])
            at += 60 / step["requests_a_minute"]
            yield at

    def schedule() -> Actor:
        for index, step in enumerate(plan["steps"]):
            yield step["at"]
            emit("step", index=index, at_us=clock.now())
            if step["do"] == "commit":
                operations.commit(step)
            elif step["do"] == "release":
                operations.release(step["service"], step["commit"])
            elif step["do"] == "flood":
                enter(flood(step), step["at"])
            else:
                {"stop": operations.stop, "start": operations.start}[step["do"]](step["service"])

    for daemon in operations.DAEMONS:
        operations.start(daemon)
    with Span("stocking", "INTERNAL", {}, f"00-{'0' * 32}-{'0' * 16}-00"):
        products = shoppers.stock_the_shop(chance)
    emit("begun")
    enter(schedule(), 0)
    enter(arrivals(plan["opens"]), plan["opens"])
    while agenda[0][0] < plan["closes"]:
        at, _, actor = heapq.heappop(agenda)
        clock.sleep(at - clock.now() / 1e6)
        for next_at in itertools.islice(actor, 1):
            enter(actor, next_at)


with open(sys.argv[1]) as plan_file:
    the_plan = json.load(plan_file)
connect_collector()
with open("/run/collector", "w") as collector:
    try:
        play(the_plan)
        collector.write('{"type": "done"}\n')
    except Exception:
        traceback.print_exc()
        collector.write('{"type": "failed"}\n')
