// One machine, as its keeper and the keeper's workers know it.
#pragma once

#include "message.h"
#include <signal.h>
#include <sys/types.h>

#define IDS_PER_MACHINE 65536

// Asks PID 1 to shut down. systemd reboots on the same signal.
#define HALT_SIGNAL (SIGRTMIN + 5)
// Asks PID 1 to become systemd.
#define HAND_OVER_SIGNAL (SIGRTMIN + 6)

struct machine {
  long number;
  uid_t first_id; // the host's id for the machine's root
  bool has_disk;
  int volume_count, *volumes; // the root of each, wherever the machine moves it
  // Of the current boot, and -1 while the machine is down:
  int init; // a pidfd of PID 1
  pid_t init_pid;
  int proc; // a /proc of its own that is mounted nowhere, so nothing in the machine can cover it
  int pts;
  bool is_switched_off; // its last boot ended in a halt or a power-off, and not in a reboot or a crash
};

// keeper.c: serves one machine from creation to removal. Each socket that comes through `door` is a job.
// It starts in the host's network, and moves to the namespace `network`.
_Noreturn void keep_machine(long number, int channel, int door, int network);

// disk.c: takes the disk's tmpfs options, then a path and options for each volume.
void mount_disk(struct machine *machine, pid_t init, struct message *request);

struct boot_settings {
  const char *hostname;
  long grace_ms;          // between TERM and KILL in a shutdown
  bool has_systemd;
  const char *supervisor; // the name of the processes that restart services
};

// boot.c: takes those settings and the disk's description.
void boot_machine(struct machine *machine, struct message *request);
// Collects the children that have ended, and notes how PID 1 did.
void reap_children(struct machine *machine);
// Returns once every process of the machine is gone.
void kill_machine(struct machine *machine);

// init.c: PID 1. Unless it hands over, it runs none of the machine's programs, which keeps it out of the machine's reach.
_Noreturn void run_init(int keeper, int dev, const struct boot_settings *settings);

// systemd.c: returns only if the machine has no systemd to run.
void become_systemd(void);

// identity.c: joins the machine's user namespace and those in `namespaces`, as its root.
void join_machine(const struct machine *machine, int namespaces);
// Takes on ids of the current user namespace, and stays untraceable.
void become(uid_t uid, gid_t gid);
_Noreturn void die_machine_down(void);

// seccomp.c
void restrict_syscalls(void);
