#!/bin/sh
# Usage: build.sh ROOTGYM_INIT
# Builds what a guest boots: Debian 12's cloud kernel as ./vmlinuz, and ./initrd. Any user can.
set -eu
recipe=$(dirname "$0")
umask 022
mkdir work
TMPDIR=$PWD/work
export TMPDIR

# Packages are only unpacked, so none of their programs runs and no chroot is needed.
mmdebstrap --mode=chrootless --variant=extract --skip=check/chrootless \
  --include="linux-image-cloud-$(dpkg --print-architecture),busybox-static" \
  bookworm work/debian ${ROOTGYM_DEBIAN_MIRROR:+"$ROOTGYM_DEBIAN_MIRROR"}
cp work/debian/boot/vmlinuz-* vmlinuz

echo "I: packing the initial file system"
root=$PWD/work/root
mkdir -p "$root/bin" "$root/sbin" "$root/dev" "$root/proc" "$root/sys" "$root/self"
install -m 755 work/debian/bin/busybox "$root/bin/busybox"
install -m 755 "$1" "$root/bin/rootgym-init"
install -m 755 "$recipe/init" "$root/init"
# The kernel calls this when a machine first uses a firewall, a veth or the like.
install -m 755 "$recipe/modprobe" "$root/sbin/modprobe"

(cd work/debian && grep -v '^#' "$recipe/modules" | while read -r pattern; do
  find lib/modules -path "*/kernel/$pattern" -type f -exec cp --parents -t "$root" {} +
done)
"$root/bin/busybox" depmod -b "$root" "$(ls "$root/lib/modules")"
(cd "$root" && find . | ./bin/busybox cpio -o -H newc -R 0:0) >initrd
rm -rf work
