// Cgroups, v1 and v2 alike. The launcher has a group of its own in each hierarchy, and every machine's cgroups are
// its children. Which files to write, and with what, is the server's choice.
#pragma once

#include "message.h"
#include <sys/types.h>

#define MOST_HIERARCHIES 4

// Takes the parent directories, of either version, and the group's settings. Sweeps away the groups of dead launchers.
void create_launcher_group(struct message *request);
void remove_launcher_group(void);

// Closes every descriptor but these and the ones this module needs.
void close_all_but_cgroups_and(const int *kept, int count);

// Takes a cgroup's name and its settings, and creates it if need be.
void configure_cgroup(long machine, struct message *request);
void remove_cgroups(long machine);

// Gives a machine a fresh cgroup2 subtree for systemd to manage, below the cgroup that has its limits. From then on the
// way into "main" leads there. The subtree has no controllers, so a unit behaves the same on every host.
void delegate_cgroup(long machine, uid_t owner);

// Takes pairs of a cgroup's name and a file. Adds each file's text from the first hierarchy that has it, or nothing.
void read_cgroups(long machine, struct message *request, struct message *reply);

// The way into a cgroup, opened while still privileged.
struct entrance {
  int fds[MOST_HIERARCHIES];
};
struct entrance open_entrance(long machine, const char *name);

// Like fork(), into new namespaces if `flags` name any. The child is in the cgroup. Closes the entrance.
pid_t fork_through(struct entrance entrance, unsigned long flags);
