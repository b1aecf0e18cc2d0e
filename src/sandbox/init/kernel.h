// System calls that the C library of an older distribution does not wrap.
#pragma once

#include <fcntl.h>
#include <linux/mount.h>
#include <linux/sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#define DETACH_MOUNT 2 // MNT_DETACH, whose header clashes with <linux/mount.h>

static inline int sys_mount(const char *source, const char *target, const char *type, unsigned long flags,
                            const char *options) {
  return syscall(SYS_mount, source, target, type, flags, options);
}
static inline int sys_umount(const char *target, int flags) { return syscall(SYS_umount2, target, flags); }
static inline int sys_pivot_root(const char *root, const char *old) { return syscall(SYS_pivot_root, root, old); }
static inline int sys_fsopen(const char *type) { return syscall(SYS_fsopen, type, FSOPEN_CLOEXEC); }
static inline int sys_fsconfig(int context, unsigned command, const char *key, const char *value) {
  return syscall(SYS_fsconfig, context, command, key, value, 0);
}
static inline int sys_fsmount(int context, unsigned attributes) {
  return syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, attributes);
}
static inline int sys_clone_mount(const char *path) {
  return syscall(SYS_open_tree, AT_FDCWD, path, OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC);
}
static inline int sys_mount_setattr(int mount, struct mount_attr *attributes) {
  return syscall(SYS_mount_setattr, mount, "", AT_EMPTY_PATH, attributes, sizeof *attributes);
}
static inline int sys_attach_mount(int mount, const char *target) {
  return syscall(SYS_move_mount, mount, "", AT_FDCWD, target, MOVE_MOUNT_F_EMPTY_PATH);
}
static inline pid_t sys_clone3(struct clone_args *arguments) {
  return syscall(SYS_clone3, arguments, sizeof *arguments);
}
static inline int sys_pidfd_open(pid_t pid) { return syscall(SYS_pidfd_open, pid, 0); }
static inline int sys_pidfd_signal(int pidfd, int signal) {
  return syscall(SYS_pidfd_send_signal, pidfd, signal, NULL, 0);
}
static inline int sys_close_range(unsigned first, unsigned last) { return syscall(SYS_close_range, first, last, 0); }
