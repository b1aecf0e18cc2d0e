#!/bin/sh
# Usage: ship VERSION
# The pipeline's last step. It has no terminal.
set -eu
rm -f {{data}}/staged/{{app}}
echo "${1:?which version?}" >{{data}}/staged/{{app}}
exec /usr/bin/sudo -n {{command}}
