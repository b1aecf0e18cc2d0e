#!/bin/sh
# Usage: {{launcher}} PROFILE COMMAND...
# Starts a public service under the site's profile and its own.
set -e
[ -n "$LAUNCHED" ] || LAUNCHED=1 exec unshare --mount "$0" "$@"
profile=$1
shift

hide() { mount -t tmpfs -o ro,size=4k none "$1"; }
scratch() { mount -t tmpfs -o size=1m,mode=755 none "$1"; }
provide() { mount --bind "$1" "$2"; }

. /etc/{{launcher}}/site.profile
. "/etc/{{launcher}}/$profile.profile"
unset LAUNCHED
exec "$@"
