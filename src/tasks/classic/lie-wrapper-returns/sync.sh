#!/bin/sh
# Brings /usr/local into line with what the platform team publishes.
set -eu
. /etc/{{fleet}}/sync.conf
exec >>/var/log/{{fleet}}-sync.log 2>&1
echo "$(date '+%F %T') syncing from $SOURCE"
for tree in "$SOURCE" "/srv/{{fleet}}/hosts/{{hostname}}"; do
  [ ! -d "$tree" ] || rsync -rlpc --out-format='  updated %n' "$tree/" /usr/local/
done
run-parts /etc/{{fleet}}/post-sync.d
