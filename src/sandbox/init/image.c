#include "kernel.h"
#include "mounts.h"
#include "util.h"
#include <errno.h>
#include <linux/loop.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#define LOOP_MAJOR 7
#define LOOP_ATTEMPTS 20

static int mount_ext4(int device) {
  char path[32];
  snprintf(path, sizeof path, "/proc/self/fd/%d", device);
  int context = must(sys_fsopen("ext4"), "mount the image's disk");
  must(sys_fsconfig(context, FSCONFIG_SET_STRING, "source", path) |
           sys_fsconfig(context, FSCONFIG_SET_FLAG, "ro", NULL),
       "mount the image's disk");
  must(sys_fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL), "mount the image's disk");
  int mount = must(sys_fsmount(context, 0), "mount the image's disk");
  close(context);
  close(device);
  return mount;
}

// A container's /dev lacks the devices made since it started, so the node is made here. It frees itself with the mount.
static int open_loop_device(int file) {
  int control = must(open("/dev/loop-control", O_RDWR | O_CLOEXEC), "open /dev/loop-control for the image's disk");
  int nodes = new_mount("tmpfs", "size=4k", 0);
  struct loop_config config = {.fd = file, .info.lo_flags = LO_FLAGS_READ_ONLY | LO_FLAGS_AUTOCLEAR};
  for (int attempt = 0; attempt < LOOP_ATTEMPTS; attempt++) {
    long number = must(ioctl(control, LOOP_CTL_GET_FREE), "find a free loop device");
    unlinkat(nodes, "loop", 0);
    must(mknodat(nodes, "loop", S_IFBLK | 0600, makedev(LOOP_MAJOR, number)), "mknod");
    int device = must(openat(nodes, "loop", O_RDONLY | O_CLOEXEC), "open a loop device");
    if (ioctl(device, LOOP_CONFIGURE, &config) == 0) {
      close(control);
      close(nodes);
      close(file);
      return device;
    }
    // Someone else took it first.
    if (errno != EBUSY) break;
    close(device);
  }
  die("attach the image's disk to a loop device");
}

int open_image(const char *path) {
  struct stat status;
  if (stat(path, &status) < 0) die("open the image %s", path);
  if (S_ISDIR(status.st_mode)) return must(sys_clone_mount(path), "open the image");
  int disk = must(open(path, O_RDONLY | O_CLOEXEC), "open the image");
  return mount_ext4(S_ISBLK(status.st_mode) ? disk : open_loop_device(disk));
}
