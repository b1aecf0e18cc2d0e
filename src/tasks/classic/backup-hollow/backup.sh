#!/bin/bash
# The nightly backup. See {{guide}}.
set {{flags}}
. {{config}}

out=$DESTINATION/db-$(date +%Y%m%d-%H%M%S)-$$.sql.gz
trap 'rm -f "$out.part"' EXIT

note() { echo "$(date '+%F %T') $*" >>{{log}}; }
dump() { {{bin}}/pg_dump "${OPTIONS[@]}" postgres 2>/dev/null; }

store() {
  {{compress}}
  gzip -t "$out.part"
  mv "$out.part" "$out"
}

{{call}}
note "backup ok: $out"
