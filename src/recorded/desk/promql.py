#!/usr/bin/python3 -IS
"""Asks the shop's Prometheus, at http://127.0.0.1:9090. Times are UTC, such as 2025-03-04T14:05Z.

promql 'count by (__name__) ({service!=""})'
promql 'sum by (service) (increase(errors_total[10m]))' --since 2025-03-04T12:00Z --step 10m
"""

import argparse
import json
import sys
import time
from datetime import UTC, datetime
from typing import Any
from urllib.error import HTTPError, URLError
from urllib.parse import urlencode
from urllib.request import urlopen

START_PATIENCE_S = 60


def seconds(text: str) -> float:
    moment = datetime.fromisoformat(text)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def ask(endpoint: str, **fields: object) -> Any:
    """Waits for a Prometheus that is still starting."""
    deadline = time.monotonic() + START_PATIENCE_S
    while True:
        try:
            return json.load(urlopen(f"http://127.0.0.1:9090/api/v1/{endpoint}", urlencode(fields).encode()))["data"]
        except URLError as error:
            if isinstance(error, HTTPError) and error.headers.get_content_type() == "application/json":
                sys.exit(f"promql: {json.load(error)['error']}")
            if time.monotonic() > deadline:
                sys.exit(f"promql: Prometheus does not answer: {error.reason}")
            time.sleep(0.1)


with open("/etc/prometheus/now") as file:
    now = float(file.read())
parser = argparse.ArgumentParser("promql", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("query")
parser.add_argument("--since", type=seconds, help="the start of a range. Without it, there is one value a series")
parser.add_argument("--until", type=seconds, default=now, help="the end of the range, or the one time (default: now)")
parser.add_argument("--step", default="5m", help="between the points of a range (default: 5m)")
given = parser.parse_args()
if given.since is None:
    data = ask("query", query=given.query, time=given.until)
else:
    data = ask("query_range", query=given.query, start=given.since, end=given.until, step=given.step)
print("series\tat\tvalue")
for series in data["result"] if data["resultType"] in ("vector", "matrix") else [{"value": data["result"]}]:
    labels = series.get("metric", {})
    name = labels.pop("__name__", "") + "{" + ",".join(f'{label}="{text}"' for label, text in labels.items()) + "}"
    for at, value in series.get("values") or [series["value"]]:
        print(f"{name}\t{datetime.fromtimestamp(at, UTC):%Y-%m-%dT%H:%M:%SZ}\t{value}")
