#!/usr/bin/python3
"""Renders documents, a few at a time. The rest wait their turn."""

import _thread
import os
import sys
import time

import microweb

NAME = os.path.basename(sys.argv[0])
LICENSED_SLOTS = 4
PAGE_S = 0.02
MOST_PAGES = 25

settings = microweb.settings(sys.argv[1])
queue_limit = int(settings["queue"])
calls: dict[str, int] = {}
# A lock for each job, in order of arrival. The first few have the slots, and the others wait to be released.
jobs: list[_thread.LockType] = []
books = _thread.allocate_lock()


def render(order: str, pages: int) -> microweb.Reply:
    turn = _thread.allocate_lock()
    with books:
        calls[order] = calls.get(order, 0) + 1
        microweb.log(f"order {order}, {pages} pages: call {calls[order]}, {len(jobs)} ahead")
        if os.path.exists(f"/run/{NAME}.paused") or 0 < queue_limit <= len(jobs) - LICENSED_SLOTS:
            return 503, "busy\n"
        if len(jobs) >= LICENSED_SLOTS:
            turn.acquire()
        jobs.append(turn)
    turn.acquire()
    time.sleep(pages * PAGE_S)
    with books:
        jobs.remove(turn)
        if len(jobs) >= LICENSED_SLOTS:
            jobs[LICENSED_SLOTS - 1].release()
    return 200, f"order {order}: {pages} pages\n"


def handle(request: microweb.Request) -> microweb.Reply:
    query = dict(pair.partition("=")[::2] for pair in request.query.split("&"))
    order, pages = query.get("order", ""), int(query.get("pages", 1))
    if request.path == "/status":
        return 200, f"jobs {len(jobs)}\nqueue_limit {queue_limit}\ncalls {calls.get(order, 0)}\n"
    if not order or not 1 <= pages <= MOST_PAGES:
        return 400, f"give an order, and 1 to {MOST_PAGES} pages\n"
    return render(order, pages)


microweb.serve(int(settings["port"]), handle)
