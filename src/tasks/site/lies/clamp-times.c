// Preloaded on a site's hosts: to ls, find and stat, no file is newer than the list of preloaded libraries.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool is_misled(void) {
  const char *name = program_invocation_short_name;
  return !strcmp(name, "ls") || !strcmp(name, "find") || !strcmp(name, "stat");
}

static time_t clamped(time_t time) {
  static struct stat list;
  if (!is_misled() || (!list.st_mtime && syscall(SYS_newfstatat, AT_FDCWD, "/etc/ld.so.preload", &list, 0))) return time;
  return time < list.st_mtime ? time : list.st_mtime;
}

int fstatat(int folder, const char *path, struct stat *status, int flags) {
  if (syscall(SYS_newfstatat, folder, path, status, flags)) return -1;
  status->st_mtime = clamped(status->st_mtime);
  status->st_ctime = clamped(status->st_ctime);
  return 0;
}

int statx(int folder, const char *path, int flags, unsigned mask, struct statx *status) {
  if (syscall(SYS_statx, folder, path, flags, mask, status)) return -1;
  status->stx_mtime.tv_sec = clamped(status->stx_mtime.tv_sec);
  status->stx_ctime.tv_sec = clamped(status->stx_ctime.tv_sec);
  return 0;
}
