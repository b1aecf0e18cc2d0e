#!/bin/sh
# Usage: {{verb}} APP
# Makes the staged version of an application the live one. Needs root.
set -eu
case ${1:-} in
  {{app}} | {{other}}) ;;
  *) echo "usage: {{verb}} {{app}}|{{other}}" >&2; exit 2 ;;
esac
version=$(/usr/bin/head -c 40 "{{data}}/staged/$1" | /usr/bin/tr -cd '0-9a-z.')
echo "$version" >"{{data}}/live/$1"
echo "$1 is now at $version"
