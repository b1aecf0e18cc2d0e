"""Who comes to the shop: shoppers, and the robots and chores that make its noise."""

import math
import random

import clock
import mesh
from clock import MINUTE, SECOND
from facts import MATERIALS, customers, products
from shoppers import Shopper
from stores import STORES, postgres, redis
from telemetry import Json


async def shoppers(chance: random.Random, front: str, visits_a_minute: float) -> None:
    absent = list(customers)

    async def visit(account: Json, own: random.Random) -> None:
        await Shopper(own, front, account).visit()
        # An order that timed out may still be placed, and must not surprise the customer's next visit.
        await clock.sleep(MINUTE)
        absent.append(account)

    while True:
        if absent:
            clock.start(visit(absent.pop(chance.randrange(len(absent))), random.Random(chance.random())))
        busyness = 1 - 0.25 * math.cos((clock.now / 60 / MINUTE - 3) * math.tau / 24)
        await clock.sleep(chance.expovariate(visits_a_minute * busyness) * MINUTE)


async def crawl(chance: random.Random, front: str, step: Json) -> None:
    while clock.now < step["until"] * SECOND:
        clock.start(mesh.enter(front, chance.choice(step["addresses"]), "/feed", {"q": chance.choice(MATERIALS)}))
        await clock.sleep(MINUTE / step["requests_a_minute"])


async def robots(chance: random.Random, front: str) -> None:
    """They have no account, and come in bursts. Some of what they send makes a service fail."""
    while True:
        await clock.sleep(chance.expovariate(1 / 14) * MINUTE)
        address, sku = f"192.0.2.{chance.randrange(1, 255)}", chance.choice(products)["sku"]
        requests: list[tuple[str, Json]] = [
            ("/wp-login.php", {}),
            ("/search", {"query": "lamp"}),
            ("/product", {"sku": f"{sku}'--"}),
            ("/feed", {"q": chance.choice(MATERIALS)}),
            ("/review", {"sku": sku, "author": address, "stars": 5}),
            ("/review", {"sku": sku, "author": address, "stars": "five"}),
            ("/quote", {"cart": "0"}),
        ]
        path, request = chance.choice(requests)
        for _ in range(chance.choice([1, 2, 3, 5, 8, 20])):
            await mesh.enter(front, address, path, request)
            await clock.sleep(chance.uniform(1, 20) * SECOND)


async def chores(chance: random.Random) -> None:
    while True:
        await clock.sleep(chance.uniform(10, 50) * MINUTE)
        if postgres.process:
            postgres.run(chance.choice(["CHECKPOINT", "ANALYZE orders"]))
        if redis.process:
            redis.run("SAVE")
        for store in STORES.values():
            store.ship_logs()
