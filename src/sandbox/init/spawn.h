// Starting a program in a machine, or beside it.
#pragma once

#include "machine.h"

// The program's descriptor `as` is the caller's `fd`.
struct handoff {
  int fd, as;
};

struct child {
  pid_t pid;
  int pidfd; // readable once it has ended; -1 if there is no child
};

// Takes the program: its place ("machine" or "observer"), cgroup, uid, gid, directory, arguments, environment, and the
// names and contents of files for an observer's /tmp. On failure it reports why and returns no child.
struct child spawn(const struct machine *machine, struct message *request, const struct handoff *handoffs, int count);

// Waits, and returns the status as a shell would give it.
int reap_child(struct child *child);

// Kills the child's process group, if the child has not been reaped.
void stop_child(struct child *child);

// A pipe that any user of the machine may reopen, as writing to /dev/stderr does.
void open_pipe(const struct machine *machine, int *read_end, int *write_end);
