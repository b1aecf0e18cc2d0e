#!/bin/bash
# Sends a DHCPRELEASE on a client's behalf.
set -eu
[ $# = 3 ] || { echo "usage: dhcp-release SERVER MAC ADDRESS" >&2; exit 2; }
hex() { printf %02x ${1//./ }; }
{
  printf '01010600%016d' 0; hex "$3"; printf '%024d' 0
  printf '%s%0404d' "${2//:/}" 0
  printf '638253633501073604'; hex "$1"; printf 'ff%0100d' 0
} | /usr/bin/xxd -r -p >"/dev/udp/$1/67"
