#!/usr/bin/python3
"""Takes orders: prices each, stores it, and queues it for shipping. With --requeue, queues all that has not shipped."""

import json
import os
import sys
from contextlib import closing

import microweb
import psycopg2
import shopkit

COUNTS = {"accepted": 0, "failed": 0}


def job(ref: str, sku: str, quantity: int) -> str:
    return json.dumps({"ref": ref, "sku": sku, "quantity": quantity})


def price(sku: str, quantity: int) -> int:
    host, port = os.environ["PRICING_ADDRESS"].split(":")
    timeout = float(os.environ["PRICING_TIMEOUT"])
    try:
        status, body = microweb.call(int(port), f"/quote?sku={sku}&quantity={quantity}", None, timeout, host)
    except OSError as error:
        raise OSError(f"no quote from {host}:{port}: {error}") from None
    if status != 200:
        raise OSError(f"no quote from {host}:{port}: status {status}")
    quote = json.loads(body)
    return shopkit.gross(quote["net_cents"], quote["vat_percent"])


def place(ref: str, email: str, sku: str, quantity: int) -> int:
    total = price(sku, quantity)
    queue = shopkit.queue()
    with closing(psycopg2.connect("")) as db:
        db.autocommit = True
        cursor = db.cursor()
        cursor.execute(
            "INSERT INTO orders (ref, email, sku, quantity, total_cents, channel) VALUES (%s, %s, %s, %s, %s, 'web')",
            (ref, email, sku, quantity, total),
        )
        try:
            queue.call("RPUSH", os.environ["QUEUE"], job(ref, sku, quantity))
        except OSError:
            # The customer is told that it failed, so it must not be charged.
            cursor.execute("DELETE FROM orders WHERE ref = %s", (ref,))
            raise
    return total


def handle(request: microweb.Request) -> microweb.Reply:
    if request.path == "/metrics":
        return 200, "".join(f'orders_total{{outcome="{name}"}} {count}\n' for name, count in COUNTS.items())
    if request.path == "/api/ping":
        return 200, "pong\n"
    if (request.method, request.path) != ("POST", "/api/orders"):
        return 404, "not found\n"
    try:
        order = json.loads(request.body)
        ref, email, sku, quantity = str(order["ref"]), str(order["email"]), str(order["sku"]), int(order["quantity"])
    except (ValueError, KeyError, TypeError):
        return 400, "an order needs ref, email, sku and quantity\n"
    try:
        total = place(ref, email, sku, quantity)
    except (OSError, psycopg2.Error) as error:
        COUNTS["failed"] += 1
        print(f"order {ref} failed: {' '.join(str(error).split())}", flush=True)
        return 503, "please try again later\n"
    COUNTS["accepted"] += 1
    print(f"order {ref} accepted: {quantity} x {sku}, {total} cents", flush=True)
    return 201, json.dumps({"ref": ref, "total_cents": total}) + "\n"


def requeue() -> None:
    queue, cursor = shopkit.queue(), psycopg2.connect("").cursor()
    cursor.execute("SELECT ref, sku, quantity FROM orders WHERE shipped_at IS NULL ORDER BY id")
    for row in cursor:
        queue.call("RPUSH", os.environ["QUEUE"], job(*row))
    print(f"queued {cursor.rowcount}")


if __name__ == "__main__":
    if sys.argv[1:] == ["--requeue"]:
        requeue()
    else:
        microweb.serve(int(os.environ["PORT"]), handle, os.environ["BIND"])
