#include "kernel.h"
#include "machine.h"
#include "mounts.h"
#include "util.h"
#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <net/if.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#define LONGEST_NAP_US 10000
#define MOST_GRACE_STRETCH 10

static void raise_loopback(void) {
  struct ifreq request = {.ifr_name = "lo", .ifr_flags = IFF_UP};
  int control = must(socket(AF_INET, SOCK_DGRAM, 0), "socket");
  must(ioctl(control, SIOCSIFFLAGS, &request), "bring lo up");
  close(control);
}

static void rename_self(void) {
  strncpy(program_invocation_name, "init", strlen(program_invocation_name));
  prctl(PR_SET_NAME, "init");
}

static void reap(void) {
  while (waitpid(-1, NULL, WNOHANG | __WALL) > 0) continue;
}

// A shutdown does not wait for the server's own shells, whose parent is outside, nor for a supervisor that is only
// sitting out its pause between restarts.
static bool is_worth_waiting_for(int proc, const char *pid, const char *supervisor) {
  char path[NAME_MAX + 8], status[128] = "", state;
  snprintf(path, sizeof path, "%s/stat", pid);
  int fd = openat(proc, path, O_RDONLY);
  bool was_read = read(fd, status, sizeof status - 1) > 0;
  close(fd);
  char *name = strchr(status, '('), *name_end = strrchr(status, ')');
  int parent;
  if (!was_read || !name || !name_end || sscanf(name_end, ") %c %d", &state, &parent) != 2) return false;
  *name_end = '\0';
  return parent != 0 && state != 'Z' && state != 'T' && !(state == 'S' && strcmp(name + 1, supervisor) == 0);
}

static bool anyone_is_leaving(DIR *proc, const char *supervisor) {
  rewinddir(proc);
  for (struct dirent *entry; (entry = readdir(proc));)
    if (isdigit(entry->d_name[0]) && is_worth_waiting_for(dirfd(proc), entry->d_name, supervisor)) return true;
  return false;
}

// When PID 1 exits, the kernel kills whatever is left.
static _Noreturn void shut_down(int proc, const struct boot_settings *settings) {
  kill(-1, SIGTERM);
  kill(-1, SIGCONT);
  DIR *processes = fdopendir(openat(proc, ".", O_RDONLY | O_DIRECTORY));
  // Only its naps count, and not its waits for a core, in which the machine's services get none either.
  long deadline = monotonic_ms() + MOST_GRACE_STRETCH * settings->grace_ms;
  for (long napped_us = 0; processes && napped_us < settings->grace_ms * 1000 && monotonic_ms() < deadline;) {
    long nap_us = napped_us < 10 * LONGEST_NAP_US ? 1000 + napped_us / 10 : LONGEST_NAP_US;
    usleep(nap_us);
    napped_us += nap_us;
    reap();
    if (!anyone_is_leaving(processes, settings->supervisor)) break;
  }
  _exit(0);
}

void run_init(int keeper, int dev, const struct boot_settings *settings) {
  report_fd = keeper;
  close_all_but((int[]){keeper, dev}, 2);
  // Made here, inside the cgroup, so that the machine pays for its network. The keeper mounts the disk meanwhile.
  must(unshare(CLONE_NEWNET | CLONE_NEWCGROUP), "create a network namespace");
  raise_loopback();
  char go;
  if (!read_all(keeper, &go, 1)) _exit(1);

  must(unshare(CLONE_NEWNS), "create a mount namespace");
  become(0, 0);
  must(prctl(PR_SET_PDEATHSIG, SIGKILL), "prctl");
  must(setsid(), "setsid");
  must(sethostname(settings->hostname, strlen(settings->hostname)), "sethostname");
  rename_self();
  int proc = new_mount("proc", "", MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV);
  int pts = enter_root(ROOTFS_PATH, dev);

  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGCHLD);
  sigaddset(&signals, HALT_SIGNAL);
  sigaddset(&signals, HAND_OVER_SIGNAL);
  sigprocmask(SIG_BLOCK, &signals, NULL);
  signal(SIGCHLD, SIG_DFL);

  send_verb(keeper, "up");
  if (!send_fds(keeper, (int[]){proc, pts}, 2)) _exit(1);
  // The lowest three are kept free for systemd's standard streams.
  proc = fcntl(proc, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  close_all_but(&proc, 1);
  report_fd = -1;
  for (siginfo_t sender; sigwaitinfo(&signals, &sender) != HALT_SIGNAL; reap())
    if (settings->has_systemd && sender.si_signo == HAND_OVER_SIGNAL) become_systemd();
  shut_down(proc, settings);
}
