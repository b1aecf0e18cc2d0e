#include "kernel.h"
#include "machine.h"
#include "mounts.h"
#include "util.h"
#include <errno.h>
#include <net/if.h>
#include <sched.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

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

// Returns whether any child is left.
static bool reap(void) {
  pid_t child;
  while ((child = waitpid(-1, NULL, WNOHANG | __WALL)) > 0) continue;
  return child == 0;
}

// When PID 1 exits, the kernel kills whatever outlasted the grace period.
static _Noreturn void shut_down(const sigset_t *signals, int grace_ms) {
  kill(-1, SIGTERM);
  kill(-1, SIGCONT);
  long deadline = monotonic_ms() + grace_ms;
  for (long left; reap() && (left = deadline - monotonic_ms()) > 0;)
    sigtimedwait(signals, NULL, &(struct timespec){left / 1000, left % 1000 * 1000000});
  _exit(0);
}

void run_init(int keeper, int dev, const char *hostname, int grace_ms) {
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
  must(sethostname(hostname, strlen(hostname)), "sethostname");
  rename_self();
  int proc = new_mount("proc", "", MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV);
  int pts = enter_root(ROOTFS_PATH, dev);

  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGCHLD);
  sigaddset(&signals, HALT_SIGNAL);
  sigprocmask(SIG_BLOCK, &signals, NULL);
  signal(SIGCHLD, SIG_DFL);

  send_verb(keeper, "up");
  if (!send_fds(keeper, (int[]){proc, pts}, 2)) _exit(1);
  close_all_but(NULL, 0);
  while (sigwaitinfo(&signals, NULL) != HALT_SIGNAL) reap();
  shut_down(&signals, grace_ms);
}
