#!/bin/sh
# Usage: build-once.sh TARGET COMMAND...
# Runs the command in an empty directory and renames that to TARGET, so TARGET is either whole or absent.
# The caller makes this the leader of a process group, and holds its stdin open.
set -eu
target=$1
shift

# However the caller ends, stdin closes, and the build ends with it.
exec 8<&0 </dev/null
{ cat <&8; kill -s KILL 0; } >/dev/null 2>&1 &
trap 'kill -s KILL 0' EXIT
trap exit TERM

# Every process of the build inherits the lock, so what an earlier build left is removed only once it is quiet.
exec 9>"$target.lock"
flock --nonblock 9 || { echo "I: waiting for another build of the same thing"; flock 9; }
[ ! -e "$target" ] || exit 0
work=$target.partial
rm -rf --one-file-system "$work"
mkdir "$work"

# What cache-record.ts checks the entry against.
record() (
  cd "$work" && {
    find . -mindepth 1 ! -path ./.contents \( -type f -o -type d -o -type l \) -printf '%P\0%y\0%s\0%m %U %G\0%l\0' &&
      printf 'sums\0' &&
      find . -type f ! -path ./.contents -printf '%P\0' | xargs -0r sha256sum --zero -- &&
      printf 'end\0'
  } >.contents && chmod 644 .contents
)

(cd "$work" && exec "$@") 8<&- &
if wait $! && record; then
  sync --file-system "$work"
  mv "$work" "$target"
else
  rm -rf --one-file-system "$work"
fi
