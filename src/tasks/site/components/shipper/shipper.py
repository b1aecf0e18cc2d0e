#!/usr/bin/python3
"""Takes orders off the queue, writes their labels and books them with the carrier, strictly in order."""

import _thread
import json
import os
import select
import time
from contextlib import closing

import microweb
import psycopg2
import shopkit

QUEUE = os.environ["QUEUE"]
ACTIVE = f"{QUEUE}:active"
COUNTS = {"shipped": 0, "failed": 0}


def book(job: dict[str, str]) -> None:
    host, port = os.environ["CARRIER_ADDRESS"].split(":")
    request = json.dumps({**job, "token": os.environ["CARRIER_TOKEN"], "sent_at": int(time.time())})
    try:
        status, body = microweb.call(int(port), "/parcels", request, float(os.environ["CARRIER_TIMEOUT"]), host)
    except OSError as error:
        raise OSError(f"cannot reach the carrier at {host}:{port}: {error}") from None
    if status != 200:
        raise OSError(f"the carrier answers {status}: {body}")


def ship(text: str) -> None:
    job = json.loads(text)
    with closing(psycopg2.connect("")) as db, db:
        db.cursor().execute("UPDATE orders SET shipped_at = now() WHERE ref = %s", (job["ref"],))
        # The printers take the newest labels from a ring of files.
        with open(f"{os.environ['LABEL_DIR']}/label-{COUNTS['shipped'] % 50:02}.zpl", "w") as label:
            label.write(f"^XA^FD{job['ref']} {job['quantity']} x {job['sku']}^FS^XZ\n")
        book(job)
    COUNTS["shipped"] += 1
    print(f"shipped {job['ref']}", flush=True)


def work(queue: shopkit.Redis) -> None:
    """A job that fails stays on the active list, and is tried again when the next one comes."""
    while True:
        for text in queue.strings("LRANGE", ACTIVE, "0", "-1"):
            try:
                ship(text)
            except (OSError, ValueError, KeyError, TypeError, psycopg2.Error) as error:
                COUNTS["failed"] += 1
                print(f"job failed: {type(error).__name__}: {' '.join(str(error).split())}", flush=True)
                break
            queue.call("LREM", ACTIVE, "1", text)
        while not queue.call("BLMOVE", QUEUE, ACTIVE, "LEFT", "RIGHT", "1"):
            pass


def metrics(_request: microweb.Request) -> microweb.Reply:
    return 200, "".join(f'shipments_total{{outcome="{name}"}} {count}\n' for name, count in COUNTS.items())


if __name__ == "__main__":
    _thread.start_new_thread(microweb.serve, (int(os.environ["PORT"]), metrics, "0.0.0.0"))
    trouble = ""
    while True:
        try:
            work(shopkit.queue())
        except OSError as error:
            if str(error) != trouble:
                print(f"queue: {error}", flush=True)
            select.select([], [], [], 0.5 if str(error) == trouble else 0.1)
            trouble = str(error)
