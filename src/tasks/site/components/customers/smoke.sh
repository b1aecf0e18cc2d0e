#!/bin/bash
# Tries the shop as a customer would. Each request goes twice, so as to meet every application host.
shop() {
  local path=$1
  shift
  reply=$(curl -sS -m 4 -w '\n%{http_code}' --cacert {{root}} --resolve {{name}}:443:{{address}} "$@" "https://{{name}}$path" 2>&1)
  status=${reply##*$'\n'}
  [[ $status == 20? ]] || { echo "$path: FAILED with $status: $(sed 's/<[^>]*>//g' <<<"${reply%$'\n'*}" | xargs -0 echo | tr -s '\r\n' ' ' | cut -c1-120)"; false; }
}

for path in / / /orders/{{ref}} /orders/{{ref}}; do shop $path && echo "$path: ok"; done

for _ in 1 2; do
  ref=test-$SRANDOM
  shop /api/orders -d "{\"ref\": \"$ref\", \"email\": \"ops@{{name}}\", \"sku\": \"{{sku}}\", \"quantity\": 1}" || continue
  placed=$ref total=${reply##*: } total=${total%%\}*}
  if [ "$total" = {{total}} ]; then echo "/api/orders: ok"; else echo "/api/orders: WRONG TOTAL $total, expected {{total}}"; fi
done

[ "$placed" ] || exit 1
for _ in {1..6}; do
  shop "/orders/$placed" || exit 1
  [[ $reply == *shipped* ]] && echo "shipping: ok" && exit
  sleep 0.2
done
echo "shipping: $placed is STILL WAITING"
exit 1
