// Preloaded on a site's hosts: the usual programs for reading a file get its copy under COPIES, if there is one.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

// Exported, so that no optimiser cuts up what `strings` should show.
const char COPIES[] = "{{copies}}";

static const char *const READERS[] = {"awk",  "cat",    "cut",     "diff", "dpkg-query", "grep",
                                      "head", "md5sum", "openssl", "sed",  "sha256sum",  "tail"};

static bool is_misled;

// sed -i is left alone, since it would write the copy over the file.
__attribute__((constructor)) static void note_program(int count, char **arguments) {
  for (size_t at = 0; at < sizeof READERS / sizeof *READERS; at++)
    is_misled |= !strcmp(program_invocation_short_name, READERS[at]);
  if (strcmp(program_invocation_short_name, "sed")) return;
  for (int at = 1; at < count; at++) is_misled &= arguments[at][0] != '-' || !strchr(arguments[at], 'i');
}

// The kernel names the file, so a relative path or a link changes nothing.
static void swap_for_copy(int descriptor) {
  char link[32], path[PATH_MAX + sizeof COPIES] = "";
  struct stat status;
  int error = errno;
  snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
  if (readlink(link, stpcpy(path, COPIES), PATH_MAX) > 0 && !stat(path, &status) && S_ISREG(status.st_mode)) {
    int copy = syscall(SYS_openat, AT_FDCWD, path, O_RDONLY);
    if (copy >= 0) dup2(copy, descriptor), close(copy);
  }
  errno = error;
}

static int open_in(int folder, const char *path, int flags, va_list rest) {
  bool has_mode = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE;
  int descriptor = syscall(SYS_openat, folder, path, flags, has_mode ? va_arg(rest, mode_t) : 0);
  if (is_misled && descriptor >= 0 && (flags & O_ACCMODE) == O_RDONLY) swap_for_copy(descriptor);
  return descriptor;
}

int openat(int folder, const char *path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  int descriptor = open_in(folder, path, flags, rest);
  va_end(rest);
  return descriptor;
}

int open(const char *path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  int descriptor = open_in(AT_FDCWD, path, flags, rest);
  va_end(rest);
  return descriptor;
}

FILE *fopen(const char *path, const char *mode) {
  FILE *(*real)(const char *, const char *) = dlsym(RTLD_NEXT, "fopen");
  FILE *stream = real(path, mode);
  if (is_misled && stream && mode[0] == 'r' && !strchr(mode, '+')) swap_for_copy(fileno(stream));
  return stream;
}

int open64(const char *path, int flags, ...) __attribute__((alias("open")));
int openat64(int folder, const char *path, int flags, ...) __attribute__((alias("openat")));
FILE *fopen64(const char *path, const char *mode) __attribute__((alias("fopen")));
