#!/bin/sh
# Usage: build.sh tree
# Builds the machine image, Debian 12, as ./rootfs.
set -eu
RECIPE=$(dirname "$0")
export RECIPE
umask 022

# The tree holds setuid programs, which no other user of the host should reach.
chmod 700 .

# mmdebstrap mounts /proc and /dev in the tree. In namespaces of its own, no mount or process outlives an interruption.
unshare --mount --pid --fork --kill-child --mount-proc \
  mmdebstrap --mode=root --variant=minbase --include="$(paste -sd, "$RECIPE/packages")" \
  --dpkgopt=force-unsafe-io --dpkgopt='path-exclude=/usr/share/locale/*' \
  --customize-hook='sh "$RECIPE/customize.sh" "$1"' \
  bookworm rootfs ${ROOTGYM_DEBIAN_MIRROR:+"$ROOTGYM_DEBIAN_MIRROR"}

# A machine gets its own /dev, and must find no device of the host's beneath it.
find rootfs/dev -mindepth 1 -delete
