#!/bin/sh
# Twelve guests from a campaign ask for one product at once. Counts the replies by status, and the queries so far.
product=${1:-drill$$}
for guest in $(seq 12); do
  curl -s -m 15 -o /dev/null -w '%{http_code}\n' -A "Browser/$guest" -b "visitor=$guest" \
    "127.0.0.1:{{port}}/product/$product?currency=eur&ref=mail$guest" &
done | sort | uniq -c
curl -s "127.0.0.1:{{originPort}}/status/$product"
