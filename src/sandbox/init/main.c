// rootgym-init: starts machines and works on them, as a server asks over stdin and stdout.
//
//   relay            holds the stream
//   └ nursery        PID 1 of a namespace that holds all the rest, so that nothing outlives it
//     └ keeper       one per machine, outside its cgroup: holds the disk, boots and removes
//       ├ init       the machine's PID 1
//       └ worker     one per job: a shell, a terminal or a probe
#include "cgroup.h"
#include "kernel.h"
#include "machine.h"
#include "mounts.h"
#include "relay.h"
#include "util.h"
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

static bool host_pipes_cores(void) {
  char first = 0;
  int pattern = open("/proc/sys/kernel/core_pattern", O_RDONLY | O_CLOEXEC);
  read_all(pattern, &first, 1);
  close(pattern);
  return first == '|';
}

static void set_limits(void) {
  // A core limit of 1, unlike 0, also stops the kernel from running the host's crash handler.
  if (setrlimit(RLIMIT_CORE, &(struct rlimit){1, 1}) < 0 && host_pipes_cores()) die("set the core size limit to 1");
  struct rlimit files;
  must(getrlimit(RLIMIT_NOFILE, &files), "getrlimit");
  files.rlim_cur = files.rlim_max;
  must(setrlimit(RLIMIT_NOFILE, &files), "setrlimit");
}

// Graders poll /proc/net/tcp, and each read walks a table that is otherwise the host's, and as large as its memory
// allows. The setting belongs to this new network, and applies to those made from it. Before Linux 6.1 there is none.
// Returns it, and stays in the host's.
static int new_network_with_small_tcp_tables(void) {
  const char *own = "/proc/self/ns/net";
  int host = must(open(own, O_RDONLY | O_CLOEXEC), "open the host's network namespace");
  must(unshare(CLONE_NEWNET), "create a network namespace");
  write_text(AT_FDCWD, "/proc/sys/net/ipv4/tcp_child_ehash_entries", "1024");
  int network = must(open(own, O_RDONLY | O_CLOEXEC), "open a network namespace");
  must(setns(host, CLONE_NEWNET), "return to the host's network namespace");
  close(host);
  return network;
}

// Keepers are forked from here, not from the relay, whose memory holds every machine's traffic.
static _Noreturn void run_nursery(int relay, const char *image) {
  must(prctl(PR_SET_PDEATHSIG, SIGKILL), "prctl");
  signal(SIGCHLD, SIG_IGN);
  int null = must(open("/dev/null", O_RDWR), "open /dev/null");
  enter_stage(image);
  int network = new_network_with_small_tcp_tables();

  send_verb(STDOUT_FILENO, "ready");
  report_fd = -1;
  for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) dup2(null, fd);

  int sockets[2];
  for (long number = 1; receive_fds(relay, sockets, 2); number++) {
    pid_t keeper = fork();
    if (keeper < 0) report_failed_fork(sockets[0], "a keeper");
    if (keeper == 0) keep_machine(number, sockets[0], sockets[1], network);
    close(sockets[0]);
    close(sockets[1]);
  }
  _exit(0);
}

int main(void) {
  // Among the descriptors that Node lets a child inherit are the master sides of its terminals.
  close_all_but((int[]){STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}, 3);
  report_fd = STDOUT_FILENO;
  signal(SIGPIPE, SIG_IGN);
  // A service manager signals every process at once. The server says when to stop, by closing the stream.
  signal(SIGTERM, SIG_IGN);
  signal(SIGINT, SIG_IGN);
  umask(0);
  must(prctl(PR_SET_DUMPABLE, 0), "prctl");

  // The stream starts with one bare message each way. Frames follow.
  struct message settings = {0};
  if (!receive_message(STDIN_FILENO, &settings)) return 0;
  const char *image = take_text(&settings);
  set_limits();
  must(unshare(CLONE_NEWPID), "create a PID namespace");
  create_launcher_group(&settings);

  int link[2];
  must(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, link), "socketpair");
  pid_t nursery = must(fork(), "fork");
  if (nursery == 0) {
    close(link[0]);
    run_nursery(link[1], image);
  }
  close(link[1]);
  report_fd = -1;

  relay_channels(link[0]);
  kill(nursery, SIGKILL);
  waitpid(nursery, NULL, 0);
  remove_launcher_group();
  return 0;
}
