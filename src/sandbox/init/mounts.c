#include "mounts.h"
#include "kernel.h"
#include "util.h"
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#define PLAIN (MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV)

int new_mount(const char *type, const char *options, unsigned attributes) {
  int context = sys_fsopen(type);
  if (context < 0) die("mount %s", type);
  char list[256], *rest = list;
  snprintf(list, sizeof list, "source=%s%s%s", type, *options ? "," : "", options);
  for (char *value; (value = strsep(&rest, ","));) {
    const char *key = strsep(&value, "=");
    if (sys_fsconfig(context, FSCONFIG_SET_STRING, key, value) < 0) die("mount %s with %s", type, key);
  }
  if (sys_fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL) < 0) die("mount %s", type);
  int mount = sys_fsmount(context, attributes);
  if (mount < 0) die("mount %s", type);
  close(context);
  return mount;
}

static void pivot_into(int root) {
  must(fchdir(root), "enter the new root");
  must(sys_pivot_root(".", "."), "pivot_root");
  must(sys_umount(".", DETACH_MOUNT), "detach the old root");
  must(chdir("/"), "enter the new root");
  close(root);
}

static bool attach(int mount, const char *path) {
  mkdir(path, 0755);
  return sys_attach_mount(mount, path) == 0;
}

void enter_stage(const char *image) {
  must(unshare(CLONE_NEWNS), "create a mount namespace");
  must(sys_mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL), "make the mounts private");
  int lower = open_image(image);
  struct mount_attr attributes = {.attr_set = MOUNT_ATTR_RDONLY | MOUNT_ATTR_NODEV,
                                  .attr_clr = MOUNT_ATTR_NOSUID | MOUNT_ATTR_NOEXEC};
  must(sys_mount_setattr(lower, &attributes), "make the image read-only");
  // A user namespace may mount these two only where it can already see them whole.
  int proc = new_mount("proc", "", PLAIN), sys = new_mount("sysfs", "", PLAIN | MOUNT_ATTR_RDONLY);

  // Any directory will do to hold it until it is the root.
  int stage = new_mount("tmpfs", "size=64k,mode=755", PLAIN);
  must(sys_attach_mount(stage, "/proc"), "attach the launcher's root");
  pivot_into(stage);
  if (!attach(lower, IMAGE_PATH) || !attach(proc, "/proc") || !attach(sys, "/sys")) die("furnish the launcher's root");
  must(mkdir(CLEAN_PATH, 0755) | mkdir(DISK_PATH, 0755) | mkdir(ROOTFS_PATH, 0755), "furnish the launcher's root");
}

int new_dev(uid_t owner) {
  static const struct {
    const char *name;
    int major, minor;
  } devices[] = {{"null", 1, 3}, {"zero", 1, 5}, {"full", 1, 7}, {"random", 1, 8}, {"urandom", 1, 9}, {"tty", 5, 0}};
  char options[96];
  snprintf(options, sizeof options, "size=1m,nr_inodes=1024,mode=755,uid=%u,gid=%u", owner, owner);
  int dev = new_mount("tmpfs", options, MOUNT_ATTR_NOSUID);
  for (size_t i = 0; i < COUNT(devices); i++) {
    must(mknodat(dev, devices[i].name, S_IFCHR | 0666, makedev(devices[i].major, devices[i].minor)), "mknod");
    must(fchownat(dev, devices[i].name, owner, owner, 0), "chown a device");
  }
  return dev;
}

int enter_root(const char *path, int dev) {
  static const char *const links[][2] = {{"/proc/self/fd", "fd"},
                                         {"/proc/self/fd/0", "stdin"},
                                         {"/proc/self/fd/1", "stdout"},
                                         {"/proc/self/fd/2", "stderr"},
                                         {"pts/ptmx", "ptmx"}};
  for (size_t i = 0; i < COUNT(links); i++) must(symlinkat(links[i][0], dev, links[i][1]), "link in /dev");
  int pts = new_mount("devpts", "ptmxmode=0666,mode=620,gid=5,max=16", MOUNT_ATTR_NOSUID);
  const struct {
    int mount;
    const char *path;
  } mounts[] = {
      {new_mount("proc", "", PLAIN), "/proc"},
      {new_mount("sysfs", "", PLAIN | MOUNT_ATTR_RDONLY), "/sys"},
      {dev, "/dev"},
      {pts, "/dev/pts"},
      {new_mount("tmpfs", "size=32m,nr_inodes=8192,mode=1777", PLAIN), "/dev/shm"},
      {new_mount("tmpfs", "size=16m,nr_inodes=8192,mode=755", PLAIN), "/run"},
      {new_mount("tmpfs", "size=64m,nr_inodes=16384,mode=1777", PLAIN), "/tmp"},
  };

  // An inherited mount is locked and cannot become the root, but a bind of it can.
  must(sys_mount(path, path, NULL, MS_BIND | MS_REC, NULL), "bind the new root");
  pivot_into(must(open(path, O_PATH | O_CLOEXEC), "open the new root"));
  for (size_t i = 0; i < COUNT(mounts); i++) {
    // A machine that wrecked a mount point boots without that mount.
    attach(mounts[i].mount, mounts[i].path);
    if (mounts[i].mount != pts) close(mounts[i].mount);
  }
  return pts;
}
