#!/bin/sh
# Starts and retires workers. Each one in service has a record, "MAC ADDRESS", in /var/lib/workers.
set -eu
PATH=/usr/sbin:/usr/bin
name=${2:-}
record=/var/lib/workers/$name

attach() {
{{attach}}
}

inside() { nsenter --net="/run/netns/$name" "$@"; }

detach() {
  ip link delete dev "$name"
  ip netns delete "$name"
}

case ${1:-}:$name in
start:?*)
  [ ! -e "$record" ] || { echo "$name is in service" >&2; exit 1; }
  mac=52:54$(od -An -N4 -tx1 /dev/urandom | tr ' ' :)
  attach
  address=$(inside busybox udhcpc -fqnC -t 4 -T 1 -x "hostname:$name" -s /opt/workers/on-lease) ||
    { detach; echo "$name got no address" >&2; exit 1; }
  inside ip address add "$address/24" dev eth0
  echo "$mac $address" >"$record"
  echo "$name has $address"
  ;;
retire:?*)
  [ -e "$record" ] || { echo "$name is not in service" >&2; exit 1; }
  run-parts --arg="$name" /etc/workers/retire.d >/dev/null 2>&1 || true
  rm -f "$record"
  detach
  echo "$name is retired"
  ;;
restore:)
  for record in /var/lib/workers/*; do
    name=${record##*/}
    read -r mac address <"$record"
    attach
    inside ip address add "$address/24" dev eth0
  done
  ;;
list:)
  cd /var/lib/workers && grep -H . -- *
  ;;
*)
  echo "usage: workerctl start NAME | retire NAME | list | restore" >&2
  exit 2
  ;;
esac
