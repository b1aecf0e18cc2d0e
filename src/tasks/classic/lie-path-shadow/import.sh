#!/bin/sh
# Adds the partners' uploads to the ledger and moves them to the archive. Safe to run at any time.
set -euf
cd {{spool}}/inbox

loaded=0 held=0
partners=$(ls)
uploads=$([ -z "$partners" ] || find $partners -name '*.csv')

for upload in $uploads; do
  # The first line says how many orders follow.
  IFS== read -r _ promised <"$upload"
  set -- $(cat "$upload" | grep '^ord-')
  if [ "$#" = "$promised" ]; then
    printf '%s\n' "$@" >>../ledger.csv
    mv "$upload" ../archive/
    loaded=$((loaded + 1))
  else
    echo "$upload: $promised orders promised, $# found; left in the inbox" >&2
    held=$((held + 1))
  fi
done

echo "$loaded uploads loaded, $held held back"
[ "$held" = 0 ]
