#!/bin/sh
# Keeps a numbered copy of the settings. One runs at a time.
set -eu
fail() {
  echo "snapshot: $1" >&2
  exit 1
}
cd {{store}}
(set -C && echo $$ >.busy) 2>/dev/null || fail "another one is being taken"
trap 'rm -f .busy' EXIT
last=$(cat .serial)
case $last in '' | *[!0-9]*) fail "cannot tell which is next" ;; esac
next=$((last + 1))
[ ! -e $next ] || fail "$next exists"
cp -a {{settings}} $next
echo $next >.serial
