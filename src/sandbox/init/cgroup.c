#include "cgroup.h"
#include "kernel.h"
#include "util.h"
#include <dirent.h>
#include <errno.h>
#include <linux/magic.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#define GROUP_PREFIX "rootgym-"
#define REMOVE_PATIENCE_MS 2000
#define DELEGATED "/system"
#define MOST_DELEGATED_CGROUPS "200"
#define MOST_DELEGATED_DEPTH "8"

static const char *const cgroup_names[] = {"main", "probe"};

static bool is_unified[MOST_HIERARCHIES];
static int hierarchies, parents[MOST_HIERARCHIES], groups[MOST_HIERARCHIES];
static char group_name[32];
static bool has_delegated; // of a keeper, which has one machine

static int open_directory(int parent, const char *path) {
  return openat(parent, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

static void visit_children(int parent, const char *prefix, void (*visit)(int parent, const char *name)) {
  DIR *directory = fdopendir(open_directory(parent, "."));
  if (!directory) return;
  for (struct dirent *entry; (entry = readdir(directory));)
    if (entry->d_type == DT_DIR && strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0 &&
        strncmp(entry->d_name, prefix, strlen(prefix)) == 0)
      visit(parent, entry->d_name);
  closedir(directory);
}

// With all below it. A cgroup stays busy for a moment after its last process was killed.
static void remove_cgroup(int parent, const char *name) {
  long deadline = monotonic_ms() + REMOVE_PATIENCE_MS;
  for (int tries = 0; unlinkat(parent, name, AT_REMOVEDIR) < 0 && errno == EBUSY && monotonic_ms() < deadline; tries++) {
    if (tries > 0) usleep(2000);
    int group = open_directory(parent, name);
    visit_children(group, "", remove_cgroup);
    close(group);
  }
}

// A live launcher holds a lock on its group, which the kernel drops however the launcher ends.
static void remove_if_abandoned(int parent, const char *name) {
  int group = open_directory(parent, name);
  if (group < 0) return;
  if (flock(group, LOCK_EX | LOCK_NB) == 0) remove_cgroup(parent, name);
  close(group);
}

// Each setting is a file, a value and whether the file must exist. It goes to the hierarchy that has the file.
static void apply_settings(const char *cgroup, struct message *request) {
  while (has_more(request)) {
    const char *file = take_text(request), *value = take_text(request);
    bool required = take_number(request), written = false;
    char path[256];
    snprintf(path, sizeof path, "%s/%s", cgroup, file);
    for (int i = 0; i < hierarchies && !written; i++) {
      written = write_text(groups[i], path, value);
      if (!written && errno != ENOENT) break;
    }
    if (!written && required) die("set cgroup file %s to %s", file, value);
  }
}

void create_launcher_group(struct message *request) {
  unsigned long random;
  must(getrandom(&random, sizeof random, GRND_INSECURE), "getrandom");
  snprintf(group_name, sizeof group_name, GROUP_PREFIX "%016lx", random);
  char **paths = take_texts(request);
  for (int i = 0; i < MOST_HIERARCHIES && paths[i]; i++, hierarchies++) {
    if ((parents[i] = open_directory(AT_FDCWD, paths[i])) < 0) die("open the cgroup %s", paths[i]);
    struct statfs filesystem;
    must(fstatfs(parents[i], &filesystem), "statfs");
    is_unified[i] = filesystem.f_type == CGROUP2_SUPER_MAGIC;
    // Holding the parent keeps another launcher from sweeping our group before it is locked.
    must(flock(parents[i], LOCK_EX), "lock the parent cgroup");
    visit_children(parents[i], GROUP_PREFIX, remove_if_abandoned);
    if (mkdirat(parents[i], group_name, 0755) < 0) die("create a cgroup in %s", paths[i]);
    groups[i] = must(open_directory(parents[i], group_name), "open the launcher's cgroup");
    must(flock(groups[i], LOCK_EX), "lock the launcher's cgroup");
    flock(parents[i], LOCK_UN);
  }
  free(paths);
  apply_settings(".", request);
}

void remove_launcher_group(void) {
  for (int i = 0; i < hierarchies; i++) remove_cgroup(parents[i], group_name);
}

void close_all_but_cgroups_and(const int *kept, int count) {
  int all[count + MOST_HIERARCHIES];
  memcpy(all, kept, count * sizeof *all);
  memcpy(all + count, groups, hierarchies * sizeof *all);
  close_all_but(all, count + hierarchies);
}

static const char *path_of(long machine, const char *name, const char *file) {
  static char path[96];
  snprintf(path, sizeof path, "%ld-%s%s", machine, name, file);
  return path;
}

void configure_cgroup(long machine, struct message *request) {
  const char *path = path_of(machine, take_text(request), "");
  for (int i = 0; i < hierarchies; i++)
    if (mkdirat(groups[i], path, 0755) < 0 && errno != EEXIST) die("create a machine's cgroup");
  apply_settings(path, request);
}

void remove_cgroups(long machine) {
  for (size_t name = 0; name < COUNT(cgroup_names); name++)
    for (int i = 0; i < hierarchies; i++) remove_cgroup(groups[i], path_of(machine, cgroup_names[name], ""));
}

void delegate_cgroup(long machine, uid_t owner) {
  static const char *const given[] = {".", "cgroup.procs", "cgroup.subtree_control", "cgroup.threads"};
  for (int i = 0; i < hierarchies; i++) {
    if (!is_unified[i]) continue;
    if (!write_text(groups[i], path_of(machine, "main", "/cgroup.max.descendants"), MOST_DELEGATED_CGROUPS) ||
        !write_text(groups[i], path_of(machine, "main", "/cgroup.max.depth"), MOST_DELEGATED_DEPTH))
      die("limit a machine's cgroups");
    const char *path = path_of(machine, "main", DELEGATED);
    // The last boot's. A process of ours that is on its way out may keep its top for a while, which does no harm.
    if (has_delegated) remove_cgroup(groups[i], path);
    if (mkdirat(groups[i], path, 0755) < 0 && errno != EEXIST) die("create a cgroup for systemd");
    int subtree = must(open_directory(groups[i], path), "open the cgroup for systemd");
    for (size_t at = 0; at < COUNT(given); at++) must(fchownat(subtree, given[at], owner, owner, 0), "delegate a cgroup");
    close(subtree);
    has_delegated = true;
    return;
  }
  errno = ENOTSUP;
  die("give systemd a cgroup: this host has no cgroup2 hierarchy that can be written");
}

void read_cgroups(long machine, struct message *request, struct message *reply) {
  while (has_more(request)) {
    const char *name = take_text(request);
    char path[160], text[1024];
    snprintf(path, sizeof path, "%s/%s", path_of(machine, name, ""), take_text(request));
    int fd = -1;
    for (int i = 0; i < hierarchies && fd < 0; i++) fd = openat(groups[i], path, O_RDONLY | O_CLOEXEC);
    ssize_t size = read(fd, text, sizeof text);
    close(fd);
    add_bytes(reply, text, size < 0 ? 0 : size);
  }
}

// Moving a whole process waits some 10 ms for the kernel. Being born in a cgroup (v2) or moving one's only thread
// (v1) does not.
struct entrance open_entrance(long machine, const char *name) {
  struct entrance entrance = {0};
  const char *below = has_delegated && strcmp(name, "main") == 0 ? DELEGATED : "";
  for (int i = 0; i < hierarchies; i++) {
    int fd = is_unified[i] ? open_directory(groups[i], path_of(machine, name, below))
                           : openat(groups[i], path_of(machine, name, "/tasks"), O_WRONLY | O_CLOEXEC);
    entrance.fds[i] = must(fd, "open a machine's cgroup");
  }
  return entrance;
}

pid_t fork_through(struct entrance entrance, unsigned long flags) {
  struct clone_args arguments = {.flags = flags, .exit_signal = SIGCHLD};
  for (int i = 0; i < hierarchies; i++) {
    if (!is_unified[i]) continue;
    arguments.flags |= CLONE_INTO_CGROUP;
    arguments.cgroup = entrance.fds[i];
  }
  pid_t pid = sys_clone3(&arguments);
  int error = errno;
  if (pid == 0) before_dying = NULL;
  for (int i = 0; i < hierarchies; i++) {
    if (pid == 0 && !is_unified[i]) must(write(entrance.fds[i], "0", 1), "join a machine's cgroup");
    close(entrance.fds[i]);
  }
  errno = error;
  return pid;
}
