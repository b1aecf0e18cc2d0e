#!/usr/bin/python3
"""Makes product pages. Each takes one query, and the database runs only a few at a time."""

import _thread
import sys
import time

import microweb

LICENSED_SLOTS = 4
QUERY_S = 0.1

slots = [_thread.allocate_lock() for _ in range(LICENSED_SLOTS)]
queries: dict[str, int] = {}
# Products that an editor has locked. Their queries wait.
editing: dict[str, _thread.LockType] = {}
books = _thread.allocate_lock()


def query(product: str) -> int:
    with books:
        number = queries[product] = queries.get(product, 0) + 1
        slot = slots.pop(0)
        slots.append(slot)
    with editing.get(product) or _thread.allocate_lock():
        microweb.log(f"query {number} for {product}{', waiting for a slot' if slot.locked() else ''}")
    with slot:
        time.sleep(QUERY_S)
    return number


def pairs(text: str, separator: str) -> dict[str, str]:
    return dict(pair.strip().partition("=")[::2] for pair in text.split(separator))


def handle(request: microweb.Request) -> microweb.Reply:
    action, _, product = request.path[1:].partition("/")
    if action == "product":
        currency = pairs(request.query, "&").get("currency", "eur")
        reader = pairs(request.headers.get("cookie", ""), ";").get("session", "guest")
        return 200, f"{product} in {currency} for {reader}, edition {query(product)}\n"
    if action == "lock":
        editing.setdefault(product, _thread.allocate_lock()).acquire(blocking=False)
    if action == "unlock" and product in editing:
        editing.pop(product).release()
    return 200, f"queries {queries.get(product, 0)}\n"


microweb.serve(int(sys.argv[1]), handle)
