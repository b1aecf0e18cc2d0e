#!/usr/bin/python3
"""Gives a signed quote for a basket: GET /quote?CENTS."""

import sys
from hashlib import blake2s

import microweb

settings = microweb.settings(sys.argv[1])


def rate(key: str) -> int:
    return int(settings.get(key, 0))


def handle(request: microweb.Request) -> microweb.Reply:
    if not request.query.isdigit():
        return 400, "usage: /quote?CENTS\n"
    goods = int(request.query)
    total = goods + goods * rate("tax_percent") // 100 + rate("shipping_cents") + rate("handling_cents")
    signature = blake2s(f"{settings['signing_key']} {total}".encode()).hexdigest()[:16]
    return 200, f"total {total} signed {signature}\n"


microweb.log(f"starting with {sys.argv[1]}")
microweb.serve(int(settings["port"]), handle)
