#!/bin/sh
# Usage: {{report}}-report FILE
# Totals the {{report}} by depot, for the morning meeting.
set -eu
out=${1:?where to?}
echo "$(date '+%F %T') started, last row $(tail -n 1 {{input}})" >>{{log}}
totals=$({{helper}} {{input}})
printf '%s\n' "$totals" >"$out.$$"
mv -f "$out.$$" "$out"
