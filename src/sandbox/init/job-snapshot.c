// Lists all that differs from the image: the overlay's upper layer, and the volumes. The worker stays outside the
// machine, so no mount can hide anything from it, and it follows no link.
#include "jobs.h"
#include "mounts.h"
#include "util.h"
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#define MOST_DEPTH 64
#define MOST_PATH_BYTES 1024
#define MOST_REPLY_BYTES (16 << 20)
#define BLOCK_BYTES (64 << 10)
#define OPEN_FLAGS (O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)

enum { HAS_CAPABILITY = 1, HAS_ACL = 2, HAS_IMAGES_CONTENT = 4, HIDES_IMAGE = 8 };

// A mode of 0 means that there is no such file.
struct status {
  uint32_t mode, uid, gid, flags;
  double size, inode, changed_us;
};

// The reply has three fields for each file: this, its name and its content. A root has depth 0 and no name.
struct record {
  struct status own, image;
  uint32_t depth, padding;
};

struct walk {
  struct message reply;
  uid_t first_id;
  size_t most_content_bytes, path_bytes;
};

// One directory in the upper layer, in the image and as the machine sees it. The last two may be -1.
struct layers {
  int upper, image, merged;
};

static _Noreturn void die_too_much(void) {
  errno = ENOSPC;
  die("the machine has too many files, or too deep a tree, to inspect");
}

static struct status status_at(const struct walk *walk, int directory, const char *name) {
  struct stat file;
  if (directory < 0 || fstatat(directory, name, &file, AT_SYMLINK_NOFOLLOW) < 0) return (struct status){0};
  bool is_whiteout = S_ISCHR(file.st_mode) && file.st_rdev == 0;
  return (struct status){.mode = is_whiteout ? 0 : file.st_mode,
                         .uid = file.st_uid - walk->first_id,
                         .gid = file.st_gid - walk->first_id,
                         .size = file.st_size,
                         .inode = file.st_ino,
                         .changed_us = file.st_ctim.tv_sec * 1e6 + file.st_ctim.tv_nsec / 1000};
}

static uint32_t flags_of(int fd) {
  static char names[BLOCK_BYTES];
  uint32_t flags = 0;
  ssize_t size = flistxattr(fd, names, sizeof names);
  // Too many to list could be a way to hide one.
  if (size < 0) return errno == E2BIG ? HAS_CAPABILITY | HAS_ACL | HIDES_IMAGE : 0;
  for (char *name = names; name < names + size; name += strlen(name) + 1) {
    if (strcmp(name, "security.capability") == 0) flags |= HAS_CAPABILITY;
    if (strcmp(name, "system.posix_acl_access") == 0) flags |= HAS_ACL;
    if (strcmp(name, "trusted.overlay.opaque") == 0 || strcmp(name, "trusted.overlay.redirect") == 0)
      flags |= HIDES_IMAGE;
  }
  return flags;
}

static bool has_images_content(int fd, int image, const char *name) {
  static char ours[BLOCK_BYTES], theirs[BLOCK_BYTES];
  int original = openat(image, name, OPEN_FLAGS);
  ssize_t size = -1;
  for (off_t at = 0; original >= 0 && (size = pread(fd, ours, sizeof ours, at)) > 0; at += size)
    if (pread(original, theirs, size, at) != size || memcmp(ours, theirs, size) != 0) break;
  close(original);
  return size == 0;
}

static void add_record(struct walk *walk, const struct record *record, const char *name, int fd) {
  static char content[BLOCK_BYTES];
  bool is_wanted = S_ISREG(record->own.mode) && record->own.size > 0 && record->own.size <= walk->most_content_bytes;
  ssize_t size = is_wanted ? pread(fd, content, record->own.size, 0) : 0;
  add_bytes(&walk->reply, record, sizeof *record);
  add_text(&walk->reply, record->depth ? name : "");
  add_bytes(&walk->reply, content, size < 0 ? 0 : size);
  if (walk->reply.size > MOST_REPLY_BYTES) die_too_much();
}

static DIR *open_listing(int directory) {
  DIR *listing = fdopendir(openat(directory, ".", OPEN_FLAGS | O_DIRECTORY));
  // It was removed just now.
  if (!listing && errno != ENOENT) die("list a directory of the machine's");
  return listing;
}

static const char *next_name(DIR *listing) {
  for (struct dirent *entry; listing && (entry = readdir(listing));)
    if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0) return entry->d_name;
  if (listing) closedir(listing);
  return NULL;
}

// A directory that was made anew has no whiteouts for what the image had in it.
static void add_hidden(struct walk *walk, struct layers in, uint32_t depth) {
  DIR *listing = open_listing(in.image);
  for (const char *name; (name = next_name(listing));) {
    struct record record = {.image = status_at(walk, in.image, name), .depth = depth};
    if (!status_at(walk, in.merged, name).mode) add_record(walk, &record, name, -1);
  }
}

static void visit(struct walk *walk, struct layers in, const char *name, uint32_t depth, bool hides_image) {
  walk->path_bytes += strlen(name) + 1;
  if (depth > MOST_DEPTH || walk->path_bytes > MOST_PATH_BYTES) die_too_much();
  struct record record = {status_at(walk, in.upper, name), status_at(walk, in.image, name), depth, 0};
  bool is_directory = S_ISDIR(record.own.mode), is_file = S_ISREG(record.own.mode);
  int fd = is_directory || is_file ? openat(in.upper, name, OPEN_FLAGS | (is_directory ? O_DIRECTORY : 0)) : -1;
  if (fd >= 0) record.own.flags = flags_of(fd);
  if (is_file && S_ISREG(record.image.mode) && record.own.size == record.image.size &&
      has_images_content(fd, in.image, name))
    record.own.flags |= HAS_IMAGES_CONTENT;
  add_record(walk, &record, name, fd);

  if (is_directory && fd >= 0) {
    struct layers below = {fd, -1, -1};
    hides_image |= (record.own.flags & HIDES_IMAGE) != 0;
    if (S_ISDIR(record.image.mode)) {
      below.image = openat(in.image, name, OPEN_FLAGS | O_DIRECTORY);
      below.merged = openat(in.merged, name, O_PATH | O_NOFOLLOW | O_DIRECTORY | O_CLOEXEC);
      if (hides_image) add_hidden(walk, below, depth + 1);
    }
    DIR *listing = open_listing(fd);
    for (const char *child; (child = next_name(listing));) visit(walk, below, child, depth + 1, hides_image);
    close(below.image);
    close(below.merged);
  }
  close(fd);
  walk->path_bytes -= strlen(name) + 1;
}

static int open_layer(const char *path) { return must(open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC), path); }

void snapshot_job(const struct machine *machine, int channel, struct message *request) {
  struct walk walk = {new_message("ok"), machine->first_id, take_number(request), 0};
  if (walk.most_content_bytes > BLOCK_BYTES) walk.most_content_bytes = BLOCK_BYTES;
  visit(&walk, (struct layers){open_layer(UPPER_PATH), open_layer(CLEAN_PATH), open_layer(ROOTFS_PATH)}, ".", 0, false);
  walk.most_content_bytes = 0;
  for (int i = 0; i < machine->volume_count; i++)
    visit(&walk, (struct layers){machine->volumes[i], -1, -1}, ".", 0, false);
  send_message(channel, &walk.reply);
}
