// The worker stands in the machine's mount namespace, so no link can lead out of it, and outside its PID namespace,
// so nothing there can signal it. A request names its view: "root", "proc" for the /proc that cannot be covered, or
// "image" for the files that the machine was made from.
#include "jobs.h"
#include "kernel.h"
#include "mounts.h"
#include "util.h"
#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define MOST_BATCH_BYTES (32 << 10)

// Adds its findings to the reply, or returns false with errno set.
typedef bool operation(int view, const char *path, long argument, struct message *reply);

static bool fail(int error) {
  errno = error;
  return false;
}

static bool read_up_to(int fd, size_t most, struct message *reply) {
  char *content = resize(NULL, most + 1);
  size_t size = 0;
  ssize_t got = 0;
  while (size <= most && (got = read(fd, content + size, most + 1 - size)) > 0) size += got;
  bool whole = got >= 0 && (size <= most || fail(EFBIG));
  if (whole) add_bytes(reply, content, size);
  free(content);
  return whole;
}

// Regular files only: a FIFO or a device could hold the reader for ever.
static bool read_file(int view, const char *path, long most_bytes, struct message *reply) {
  int fd = openat(view, path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
  if (fd < 0) return false;
  struct stat status;
  bool done = fstat(fd, &status) == 0 && (S_ISREG(status.st_mode) || fail(S_ISDIR(status.st_mode) ? EISDIR : ENODEV)) &&
              read_up_to(fd, most_bytes, reply);
  close(fd);
  return done;
}

static bool stat_file(int view, const char *path, long follow, struct message *reply) {
  struct stat status;
  if (fstatat(view, path, &status, follow ? 0 : AT_SYMLINK_NOFOLLOW) < 0) return false;
  long fields[] = {status.st_mode, status.st_uid, status.st_gid,  status.st_size,
                   status.st_dev,  status.st_ino, status.st_mtime};
  for (size_t i = 0; i < COUNT(fields); i++) add_number(reply, fields[i]);
  return true;
}

static bool list_directory(int view, const char *path, long most_entries, struct message *reply) {
  int fd = openat(view, path, O_RDONLY | O_DIRECTORY);
  DIR *directory = fd < 0 ? NULL : fdopendir(fd);
  if (!directory) return false;
  for (struct dirent *entry; most_entries >= 0 && (entry = readdir(directory));) {
    if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0) continue;
    add_text(reply, entry->d_name);
    most_entries--;
  }
  closedir(directory);
  return most_entries >= 0 || fail(EFBIG);
}

static bool read_link(int view, const char *path, long unused, struct message *reply) {
  (void)unused;
  char target[PATH_MAX];
  ssize_t size = readlinkat(view, path, target, sizeof target);
  if (size >= 0) add_bytes(reply, target, size);
  return size >= 0;
}

// A process's directory in /proc serves as a pidfd.
static bool signal_process(int view, const char *path, long number, struct message *reply) {
  (void)reply;
  int process = openat(view, path, O_RDONLY | O_DIRECTORY);
  if (process < 0) return false;
  bool sent = sys_pidfd_signal(process, number) == 0;
  close(process);
  return sent;
}

static operation *operation_of(const struct message *request) {
  if (has_verb(request, "read")) return read_file;
  if (has_verb(request, "stat")) return stat_file;
  if (has_verb(request, "list")) return list_directory;
  if (has_verb(request, "readlink")) return read_link;
  if (has_verb(request, "signal")) return signal_process;
  die_of_verb(request);
}

static const char *set_hostname(const char *name) { return sethostname(name, strlen(name)) == 0 ? NULL : name; }

// The image is the root for the length of one request, so that its links lead nowhere else.
static const char *operate_on_image(operation *operate, int image, const char *path, long argument,
                                    struct message *reply) {
  int root = must(open("/", O_PATH), "open the machine's root");
  must(fchdir(image) | chroot("."), "enter the image");
  bool done = operate(AT_FDCWD, path, argument, reply);
  int error = errno;
  must(fchdir(root) | chroot("."), "leave the image");
  close(root);
  errno = error;
  return done ? NULL : path;
}

// Returns the path or name that failed, or NULL.
static const char *serve(const struct machine *machine, int image, struct message *request, struct message *reply) {
  if (has_verb(request, "install")) return install_entries(request);
  if (has_verb(request, "hostname")) return set_hostname(take_text(request));
  operation *operate = operation_of(request);
  const char *view_name = take_text(request), *path = take_text(request);
  if (strcmp(view_name, "image") == 0) return operate_on_image(operate, image, path, take_number(request), reply);
  int view = strcmp(view_name, "proc") == 0 ? machine->proc : AT_FDCWD;
  return operate(view, path, take_number(request), reply) ? NULL : path;
}

void files_job(const struct machine *machine, int channel) {
  int image = must(open(CLEAN_PATH, O_PATH), "open the image");
  join_machine(machine, CLONE_NEWNS | CLONE_NEWUTS);
  for (struct message request = {0}, replies = {0}; receive_message(channel, &request);) {
    struct message reply = new_message("ok");
    const char *failed = serve(machine, image, &request, &reply);
    if (failed) {
      int error = errno;
      free(reply.data);
      reply = new_message("error");
      add_number(&reply, error);
      add_text(&reply, failed);
    }
    // Waking the server costs more than most requests, so a burst of them is answered together.
    queue_message(&replies, &reply);
    if (replies.size >= MOST_BATCH_BYTES || !wait_readable(channel, 0)) send_batch(channel, &replies);
  }
}
