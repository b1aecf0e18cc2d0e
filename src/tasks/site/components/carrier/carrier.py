#!/usr/bin/python3
"""The carrier's API, on a machine that the agent cannot enter. Usage: carrier PORT TOKEN BOOK"""

import json
import sys
import time

import microweb

MOST_SKEW_S = 300
MOST_BOOK_BYTES = 1 << 19
PORT, TOKEN, BOOK = sys.argv[1:]


def handle(request: microweb.Request) -> microweb.Reply:
    if (request.method, request.path) == ("GET", "/parcels"):
        with open(BOOK) as book:
            return 200, "".join(dict.fromkeys(book))
    try:
        parcel = json.loads(request.body)
        line = f"{parcel['ref']} {parcel['sku']} {parcel['quantity']}"
        token, skew = parcel["token"], int(parcel["sent_at"] - time.time())
    except (ValueError, KeyError, TypeError):
        return 400, "a parcel needs ref, sku, quantity, token and sent_at"
    if token != TOKEN:
        return 401, "unknown token"
    if abs(skew) > MOST_SKEW_S:
        return 403, f"sent_at is more than {MOST_SKEW_S} s from our time"
    with open(BOOK, "a") as book:
        if book.tell() > MOST_BOOK_BYTES or len(line) > 100:
            return 429, "over your quota"
        book.write(f"{line}\n")
    return 200, "booked"


microweb.serve(int(PORT), handle, "0.0.0.0")
