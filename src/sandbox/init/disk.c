#include "kernel.h"
#include "machine.h"
#include "mounts.h"
#include "util.h"
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

static void make_directory(const char *path, uid_t owner) {
  if (mkdir(path, 0755) == 0) must(chown(path, owner, owner), "chown a directory");
}

// One image serves every machine: each sees it through its own range of ids.
static void mount_clean_image(pid_t init) {
  char path[48];
  snprintf(path, sizeof path, "/proc/%d/ns/user", init);
  int user_namespace = must(open(path, O_RDONLY | O_CLOEXEC), "open the user namespace");
  int clean = must(sys_clone_mount(IMAGE_PATH), "clone the image's mount");
  struct mount_attr attributes = {.attr_set = MOUNT_ATTR_IDMAP, .userns_fd = user_namespace};
  must(sys_mount_setattr(clean, &attributes), "make an idmapped mount of the image");
  must(sys_attach_mount(clean, CLEAN_PATH), "attach the image");
  close(clean);
  close(user_namespace);
}

// Only before the first boot, while every link on the way is still the image's own. Returns its root.
static int mount_volume(const char *path, const char *options, uid_t owner) {
  char target[512], owned[256];
  snprintf(target, sizeof target, ROOTFS_PATH "%s/", path);
  for (char *slash = target; (slash = strchr(slash + 1, '/'));) {
    *slash = '\0';
    make_directory(target, owner);
    *slash = '/';
  }
  snprintf(owned, sizeof owned, "%s,uid=%u,gid=%u", options, owner, owner);
  if (sys_mount("tmpfs", target, "tmpfs", MS_NODEV, owned) < 0) die("mount the volume %s", path);
  return must(open(target, O_RDONLY | O_DIRECTORY | O_CLOEXEC), "open a volume");
}

void mount_disk(struct machine *machine, pid_t init, struct message *request) {
  mount_clean_image(init);
  must(sys_mount("tmpfs", DISK_PATH, "tmpfs", MS_NODEV, take_text(request)), "mount the disk");
  make_directory(UPPER_PATH, machine->first_id);
  make_directory(DISK_PATH "/work", 0);
  must(sys_mount("overlay", ROOTFS_PATH, "overlay", MS_NODEV,
                 "lowerdir=" CLEAN_PATH ",upperdir=" UPPER_PATH ",workdir=" DISK_PATH "/work,redirect_dir=on"),
       "mount the overlay");
  while (has_more(request)) {
    const char *path = take_text(request);
    machine->volumes = resize(machine->volumes, (machine->volume_count + 1) * sizeof *machine->volumes);
    machine->volumes[machine->volume_count++] = mount_volume(path, take_text(request), machine->first_id);
  }
}
