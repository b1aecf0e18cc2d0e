#include "cgroup.h"
#include "kernel.h"
#include "machine.h"
#include "mounts.h"
#include "util.h"
#include <errno.h>
#include <linux/securebits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#define KILL_PATIENCE_MS 50

// The kernel charges a user namespace's inotify instances, queued signals and the like to whoever created it.
// Creating it under the machine's own id keeps the machine from using up the allowance of the host's root.
static pid_t fork_init(const struct machine *machine) {
  struct entrance entrance = open_entrance(machine->number, "main");
  must(prctl(PR_SET_SECUREBITS, SECBIT_NO_SETUID_FIXUP), "keep capabilities");
  must(seteuid(machine->first_id), "seteuid");
  pid_t pid = fork_through(entrance, CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWUTS | CLONE_NEWIPC);
  int error = errno;
  if (pid != 0) must(seteuid(0), "seteuid");
  errno = error;
  return pid;
}

static void map_ids(pid_t init, const char *file, uid_t first_id) {
  char path[48], map[48];
  snprintf(path, sizeof path, "/proc/%d/%s", init, file);
  snprintf(map, sizeof map, "0 %u %d", first_id, IDS_PER_MACHINE);
  // ENOENT and ESRCH mean that PID 1 has died, and its report says why.
  if (!write_text(AT_FDCWD, path, map) && errno != ENOENT && errno != ESRCH) die("write %s", file);
}

static bool await_init(struct machine *machine, int link) {
  struct message report = {0};
  int mounts[2];
  bool heard = receive_message(link, &report);
  bool up = heard && has_verb(&report, "up") && receive_fds(link, mounts, 2);
  if (up) {
    machine->proc = mounts[0];
    machine->pts = mounts[1];
  } else if (heard && has_verb(&report, "failed")) {
    int error = take_number(&report);
    send_failure(report_fd, error, take_text(&report));
  } else {
    send_failure(report_fd, ENOMEM, "PID 1 was killed while booting");
  }
  free(report.data);
  return up;
}

void boot_machine(struct machine *machine, struct message *request) {
  struct boot_settings settings;
  settings.hostname = take_text(request);
  settings.grace_ms = take_number(request);
  settings.supervisor = take_text(request);
  settings.has_systemd = strcmp(settings.supervisor, "systemd") == 0;
  if (settings.has_systemd) delegate_cgroup(machine->number, machine->first_id);
  int link[2];
  must(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, link), "socketpair");
  int dev = new_dev(machine->first_id);
  pid_t pid = must(fork_init(machine), "create a machine's namespaces");
  if (pid == 0) run_init(link[1], dev, &settings);
  close(link[1]);
  close(dev);

  machine->init_pid = pid;
  machine->is_switched_off = false;
  machine->init = sys_pidfd_open(pid);
  if (machine->init < 0) {
    int error = errno;
    kill(pid, SIGKILL);
    errno = error;
    die("open a pidfd of PID 1");
  }
  map_ids(pid, "uid_map", machine->first_id);
  map_ids(pid, "gid_map", machine->first_id);
  if (!machine->has_disk) mount_disk(machine, pid, request);
  machine->has_disk = true;
  write_all(link[0], "", 1);
  if (await_init(machine, link[0]))
    send_number(report_fd, "up", epoch_ms());
  else
    kill_machine(machine);
  close(link[0]);
}

// PID 1 has to run to take the others with it, and a machine can starve it. This comes from outside the cgroup.
static void kill_the_others(const struct machine *machine) {
  // If this fails, the caller tries again.
  if (fork() != 0) return;
  // Only a child born into the machine's PID namespace has no parent that it can see.
  if (setns(machine->init, CLONE_NEWPID) == 0 && fork() == 0 && getppid() == 0) kill(-1, SIGKILL);
  _exit(0);
}

// In a PID namespace, reboot(2) ends PID 1 with SIGHUP, or with SIGINT for a halt or a power-off.
void reap_children(struct machine *machine) {
  int status;
  for (pid_t child; (child = waitpid(-1, &status, WNOHANG)) > 0;)
    if (child == machine->init_pid) machine->is_switched_off = WIFSIGNALED(status) && WTERMSIG(status) == SIGINT;
}

void kill_machine(struct machine *machine) {
  if (machine->init < 0) return;
  sys_pidfd_signal(machine->init, SIGKILL);
  for (int patience_ms = KILL_PATIENCE_MS; !wait_readable(machine->init, patience_ms); patience_ms = 1000)
    kill_the_others(machine);
  reap_children(machine);
  close(machine->init);
  close(machine->proc);
  close(machine->pts);
  machine->init = machine->proc = machine->pts = -1;
}
