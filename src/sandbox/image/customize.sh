#!/bin/sh
# Usage: customize.sh ROOT
# Turns a plain Debian tree into the image. Modes are set here because a checkout does not keep them reliably.
set -eu
root=$1
files=$(dirname "$0")/files

for script in etc/rc.boot usr/sbin/reboot; do install -m 755 "$files/$script" "$root/$script"; done
for file in etc/profile root/.profile; do install -D -m 644 "$files/$file" "$root/$file"; done
ln -s reboot "$root/usr/sbin/shutdown"

# These came from the builder.
echo localhost >"$root/etc/hostname"
echo 'nameserver 127.0.0.1' >"$root/etc/resolv.conf"
printf '127.0.0.1\tlocalhost\n::1\tlocalhost\n' >"$root/etc/hosts"
echo 'deb http://deb.debian.org/debian bookworm main' >"$root/etc/apt/sources.list"

# No service is enabled until a task says so. Debian's own runit stages are for a machine with hardware.
rm -rf "$root/etc/service" "$root/etc/runit" "$root/etc/sv"
mkdir -p "$root/etc/service" "$root/etc/sv" "$root/etc/boot.d" "$root/etc/tmpfiles.d"

# Keys made here would differ from host to host. A task that runs sshd brings its own.
rm -f "$root"/etc/ssh/ssh_host_*

# runsvdir sleeps for a second if its directory is newer than that.
touch -d @1700000000 "$root/etc/service"
