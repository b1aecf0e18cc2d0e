#!/bin/sh
# Since this release, {{name}} reads an index of its records.
set -e
[ "$1" = configure ] || exit 0
. {{config}}
cd {{data}}
{{indexer}} "$SITE" <records.csv >index.new
mv index.new index
