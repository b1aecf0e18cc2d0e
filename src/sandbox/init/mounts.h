// Building a process's view of the file system.
#pragma once

#include <sys/types.h>

// The launcher's root holds only these, so that the host's mounts are neither copied nor visible.
#define IMAGE_PATH "/image"   // the image, read-only, with its own owners
#define CLEAN_PATH "/clean"   // the same with a machine's ids
#define DISK_PATH "/disk"     // the tmpfs that takes a machine's writes
#define ROOTFS_PATH "/rootfs" // the overlay of those two
#define UPPER_PATH DISK_PATH "/upper"

// A mount that is attached nowhere yet. `options` is like "size=1m,mode=755".
int new_mount(const char *type, const char *options, unsigned attributes);

// image.c: a mount of the image, which is a directory, an ext4 device or an ext4 file.
int open_image(const char *path);

// Moves this process to the launcher's root, in a new mount namespace. It must be in the launcher's PID namespace.
void enter_stage(const char *image);

// A /dev that belongs to `owner`. Only the host's root can make one whose devices work.
int new_dev(uid_t owner);

// Makes `path` the root, with fresh /proc, /sys, /dev, /run and /tmp. Returns the mount of /dev/pts.
// The caller has a mount namespace of its own.
int enter_root(const char *path, int dev);
