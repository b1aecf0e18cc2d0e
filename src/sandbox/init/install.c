// An entry is a kind, a path, a mode, a uid, a gid, an mtime and its content. A number of -1 leaves that as it is.
#include "jobs.h"
#include "util.h"
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct entry {
  const char *kind, *path;
  long mode, uid, gid, mtime;
  struct bytes content;
};

static bool is(const struct entry *entry, const char *kind) { return strcmp(entry->kind, kind) == 0; }

// The mode comes after the owner, since chown clears the setuid bit.
static bool describe(int fd, const struct entry *entry) {
  struct timespec times[] = {{entry->mtime, 0}, {entry->mtime, 0}};
  return ((entry->uid < 0 && entry->gid < 0) || fchown(fd, entry->uid, entry->gid) == 0) &&
         (entry->mode < 0 || fchmod(fd, entry->mode) == 0) && (entry->mtime < 0 || futimens(fd, times) == 0);
}

static bool install_file(const struct entry *entry, int flags) {
  int fd = open(entry->path, O_WRONLY | O_CREAT | O_NONBLOCK | O_NOCTTY | flags, 0644);
  if (fd < 0) return false;
  struct stat status;
  errno = ENODEV;
  bool done = fstat(fd, &status) == 0 && S_ISREG(status.st_mode) &&
              write_all(fd, entry->content.data, entry->content.size) && describe(fd, entry);
  close(fd);
  return done;
}

static bool install_attributes(const struct entry *entry) {
  int fd = open(entry->path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
  if (fd < 0) return false;
  bool done = describe(fd, entry);
  close(fd);
  return done;
}

static bool install_link(const struct entry *entry) {
  struct timespec times[] = {{entry->mtime, 0}, {entry->mtime, 0}};
  unlink(entry->path);
  return symlink(entry->content.data, entry->path) == 0 && lchown(entry->path, entry->uid, entry->gid) == 0 &&
         (entry->mtime < 0 || utimensat(AT_FDCWD, entry->path, times, AT_SYMLINK_NOFOLLOW) == 0);
}

static bool install(const struct entry *entry) {
  if (is(entry, "file")) return install_file(entry, O_TRUNC);
  if (is(entry, "append")) return install_file(entry, O_APPEND);
  if (is(entry, "directory")) return mkdir(entry->path, 0755) == 0 || errno == EEXIST;
  if (is(entry, "attributes")) return install_attributes(entry);
  if (is(entry, "link")) return install_link(entry);
  if (is(entry, "absent")) return unlink(entry->path) == 0 || errno == ENOENT;
  errno = EPROTO;
  die("install a %s", entry->kind);
}

const char *install_entries(struct message *request) {
  while (has_more(request)) {
    struct entry entry;
    entry.kind = take_text(request);
    entry.path = take_text(request);
    entry.mode = take_number(request);
    entry.uid = take_number(request);
    entry.gid = take_number(request);
    entry.mtime = take_number(request);
    entry.content = take_bytes(request);
    if (!install(&entry)) return entry.path;
  }
  return NULL;
}
