#!/bin/sh
# Usage: build.sh [PACKAGE...]
# Builds the machine image, Debian 12, as ./rootfs.tar. Any user can, with or without namespaces.
set -eu
RECIPE=$(dirname "$0")
export RECIPE
packages=$(printf '%s\n' "$@" | cat "$RECIPE/packages" - | grep . | paste -sd,)
umask 022

# A killed mmdebstrap leaves its tree behind. Here it is swept away with the rest of an unfinished build.
mkdir work
TMPDIR=$PWD/work
export TMPDIR

if [ "$(id -u)" = 0 ]; then
  # It mounts /proc and /dev in the tree if it can. In namespaces of its own, no mount or process outlives it.
  set -- unshare --mount --pid --fork --kill-child --mount-proc
  "$@" true 2>/dev/null || set --
  set -- "$@" mmdebstrap --mode=root
elif [ "$(. /etc/os-release && echo "${VERSION_CODENAME-}")" = bookworm ]; then
  # fakechroot runs the image's programs against the host's C library, so the two must match.
  set -- mmdebstrap --mode=fakechroot
else
  # This needs user namespaces, uidmap and a range in /etc/subuid, whose ids may not be able to enter the cache.
  TMPDIR=/tmp
  set -- mmdebstrap --mode=unshare
fi

# PostgreSQL's compiler of queries is 150 MB, and is switched off.
for unused in 'postgresql/*/lib/bitcode/*' 'postgresql/*/lib/llvmjit*' '*/libLLVM*' '*/libz3*'; do
  set -- "$@" --dpkgopt="path-exclude=/usr/lib/$unused"
done

# The recipe is copied in, since a hook may run as a user who cannot reach it.
"$@" --variant=minbase --include="$packages" \
  --dpkgopt=force-unsafe-io --dpkgopt='path-exclude=/usr/share/locale/*' \
  --customize-hook='mkdir "$1/recipe"' --customize-hook="sync-in '$RECIPE' /recipe" \
  --customize-hook='chroot "$1" sh /recipe/customize.sh' \
  bookworm rootfs.tar ${ROOTGYM_DEBIAN_MIRROR:+"$ROOTGYM_DEBIAN_MIRROR"}
rmdir work
