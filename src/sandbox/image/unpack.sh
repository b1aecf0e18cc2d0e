#!/bin/sh
# Usage: unpack.sh tree|disk ARCHIVE
# Turns the image's archive into ./rootfs, which needs root, or into the ext4 file ./disk.img, which does not.
set -eu
form=$1
archive=$2
PATH=$PATH:/usr/sbin:/sbin
umask 022

if [ "$(id -u)" != 0 ] && [ "$form" = disk ]; then
  exec fakeroot sh "$0" "$@"
fi

# The tree holds setuid programs, which no other user of the host should reach.
chmod 700 .
mkdir rootfs
echo "I: unpacking the image"
# A machine gets its own /dev, and must find no device of the host's beneath it.
tar --extract --file "$archive" --directory rootfs --numeric-owner --same-permissions --exclude './dev/*'
[ "$form" = disk ] || exit 0

echo "I: writing it to a disk file"
megabytes=$(($(stat -c %s "$archive") / 1048576 * 23 / 20 + 32))
inodes=$(($(find rootfs | wc -l) + 1024))
# The features are named so that a newer mke2fs still makes a disk that the guest's kernel can read.
mke2fs -q -t ext4 -b 4096 -m 0 -N "$inodes" -E root_owner=0:0 -d rootfs \
  -O none,dir_index,ext_attr,extent,filetype,flex_bg,large_file,sparse_super disk.img "${megabytes}M"
debugfs -w -R 'rmdir lost+found' disk.img 2>/dev/null
rm -rf rootfs
chmod 755 .
