"""Plays a plan on the shop's clock, while the records flow to whoever has connected."""

import json
import os
import random
import socket
import sys
import traceback

import clock
import facts
import mesh
import shoppers
import telemetry
import traffic
from clock import SECOND
from operations import OPERATIONS
from stores import STORES
from telemetry import Json, emit
from workers import Pool

#: How long a step waits for a moment at which no shopper has a request under way.
MOST_DRAIN = 20 * SECOND


def await_recorder() -> None:
    """Returns in a child, so that whoever started this knows that the socket is there."""
    listener = socket.create_server("/run/records", family=socket.AF_UNIX)
    if os.fork():
        os._exit(0)
    log = os.open("/var/log/conductor.log", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    os.dup2(log, 1)
    os.dup2(log, 2)
    telemetry.recorder = listener.accept()[0].makefile("w", buffering=1 << 16)


async def follow(steps: list[Json], front: str) -> None:
    for index, step in enumerate(steps):
        await clock.sleep(step["at"] * SECOND - clock.now)
        while shoppers.under_way and clock.now < step["at"] * SECOND + MOST_DRAIN:
            await clock.sleep(SECOND / 10)
        emit("step", index=index, at_us=clock.now)
        if step["do"] == "flood":
            clock.start(traffic.crawl(random.Random(step["at"]), front, step))
        else:
            OPERATIONS[step["do"]](step)
        # No two steps share a time, since the time of a commit is its place in the history.
        await clock.sleep(1)


def play(plan: Json) -> None:
    def chance(name: str) -> random.Random:
        return random.Random(f"{plan['seed']} {name}")

    front, clock.now = plan["front"], plan["steps"][0]["at"] * SECOND
    mesh.chance = chance("mesh")
    mesh.pools = {name: Pool(name, language, chance(name)) for name, language in plan["languages"].items()}
    facts.sources = plan["sources"]
    for copy, expression in plan["skews"].items():
        facts.skew(copy, expression)
    for store in STORES.values():
        store.start()
    facts.stock_the_shop(chance("goods"))
    clock.start(follow(plan["steps"], front))
    clock.run_until(plan["opens"] * SECOND)
    clock.now = plan["opens"] * SECOND
    clock.start(traffic.shoppers(chance("shoppers"), front, plan["visits_a_minute"]))
    clock.start(traffic.robots(chance("robots"), front))
    clock.start(traffic.chores(chance("chores")))
    clock.run_until(plan["closes"] * SECOND)


with open(sys.argv[1]) as plan_file:
    the_plan = json.load(plan_file)
await_recorder()
try:
    play(the_plan)
    emit("done")
except Exception:
    traceback.print_exc()
    emit("failed")
finally:
    telemetry.recorder.flush()
