#include "cgroup.h"
#include "jobs.h"
#include "kernel.h"
#include "machine.h"
#include "util.h"
#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>

// Above the usual ranges of /etc/subuid, and below the ids that some programs take for negative.
#define FIRST_ID 0x60000000U
#define ID_RANGES 8000

#define SOFT_OPEN_FILES 1024
#define HARD_OPEN_FILES 16384

// A range is held by binding an abstract socket, so it frees itself, and is unique among the launchers of one network
// namespace. The search starts at random, so that those of other containers seldom meet.
static uid_t claim_ids(void) {
  unsigned hint;
  must(getrandom(&hint, sizeof hint, GRND_INSECURE), "getrandom");
  int claim = must(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket");
  for (long i = 0; i < ID_RANGES; i++) {
    uid_t first_id = FIRST_ID + (hint + i) % ID_RANGES * IDS_PER_MACHINE;
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "rootgym-ids-%u", first_id);
    if (bind(claim, (struct sockaddr *)&address, sizeof address) == 0) return first_id;
  }
  die("find a free range of user ids");
}

// The launcher raised its own limit, which a machine should not inherit.
static void set_usual_file_limit(void) {
  struct rlimit limit;
  must(getrlimit(RLIMIT_NOFILE, &limit), "getrlimit");
  if (limit.rlim_max > HARD_OPEN_FILES) limit.rlim_max = HARD_OPEN_FILES;
  if (limit.rlim_cur > SOFT_OPEN_FILES) limit.rlim_cur = SOFT_OPEN_FILES;
  must(setrlimit(RLIMIT_NOFILE, &limit), "setrlimit");
}

static sigset_t mask_child_signal(int how) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGCHLD);
  sigprocmask(how, &signals, NULL);
  return signals;
}

static _Noreturn void work(const struct machine *machine, int channel) {
  report_fd = channel;
  before_dying = NULL;
  mask_child_signal(SIG_UNBLOCK);
  struct message request = {0};
  if (!receive_message(channel, &request)) _exit(0);
  if (has_verb(&request, "run"))
    run_job(machine, channel, &request);
  else if (has_verb(&request, "shell"))
    shell_job(machine, channel, &request);
  else if (has_verb(&request, "terminal"))
    terminal_job(machine, channel, &request);
  else if (has_verb(&request, "files"))
    files_job(machine, channel);
  else if (has_verb(&request, "snapshot"))
    snapshot_job(machine, channel, &request);
  else if (has_verb(&request, "skip-pids"))
    skip_pids_job(machine, channel, &request);
  else if (has_verb(&request, "systemd"))
    systemd_job(machine, channel);
  else if (has_verb(&request, "switch"))
    switch_job(machine, channel, &request);
  else if (has_verb(&request, "plug"))
    plug_job(machine, channel, &request);
  else if (has_verb(&request, "connect"))
    connect_job(machine, channel, &request);
  else
    die_of_verb(&request);
  _exit(0);
}

static bool take_job(const struct machine *machine, int channel, int door) {
  int job;
  if (!receive_fds(door, &job, 1)) return false;
  pid_t worker = fork();
  if (worker < 0) report_failed_fork(job, "a worker");
  if (worker == 0) {
    close(channel);
    close(door);
    work(machine, job);
  }
  close(job);
  return true;
}

static void go_down(struct machine *machine, int channel) {
  if (machine->init < 0) return;
  kill_machine(machine);
  send_number(channel, "down", machine->is_switched_off);
}

// Returns false when the machine is to be removed.
static bool obey(struct machine *machine, int channel) {
  static struct message request;
  if (!receive_message(channel, &request) || has_verb(&request, "remove")) return false;
  if (has_verb(&request, "cgroup")) {
    configure_cgroup(machine->number, &request);
    send_number(channel, "ok", epoch_ms());
  } else if (has_verb(&request, "read-cgroups")) {
    struct message reply = new_message("ok");
    add_number(&reply, epoch_ms());
    read_cgroups(machine->number, &request, &reply);
    send_message(channel, &reply);
  } else if (has_verb(&request, "boot")) {
    go_down(machine, channel);
    boot_machine(machine, &request);
  } else if (has_verb(&request, "halt")) {
    sys_pidfd_signal(machine->init, HALT_SIGNAL);
  } else if (has_verb(&request, "kill")) {
    go_down(machine, channel);
  } else {
    die_of_verb(&request);
  }
  return true;
}

static struct machine kept = {.init = -1, .proc = -1, .pts = -1};

static void leave_nothing(void) {
  kill_machine(&kept);
  remove_cgroups(kept.number);
}

void keep_machine(long number, int channel, int door, int network) {
  report_fd = channel;
  close_all_but_cgroups_and((int[]){STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO, channel, door, network}, 6);
  kept.number = number;
  kept.first_id = claim_ids();
  must(setns(network, CLONE_NEWNET), "leave the host's network");
  close(network);
  set_usual_file_limit();
  // The machine's disk is mounted here alone, and is gone when the keeper is.
  must(unshare(CLONE_NEWNS), "create a mount namespace");
  before_dying = leave_nothing;
  signal(SIGCHLD, SIG_DFL);
  sigset_t child_signal = mask_child_signal(SIG_BLOCK);
  int deaths = must(signalfd(-1, &child_signal, SFD_CLOEXEC), "signalfd");

  for (;;) {
    struct pollfd sources[] = {{kept.init, POLLIN, 0}, {channel, POLLIN, 0}, {door, POLLIN, 0}, {deaths, POLLIN, 0}};
    poll(sources, COUNT(sources), -1);
    if (sources[3].revents && read_all(deaths, &(struct signalfd_siginfo){0}, sizeof(struct signalfd_siginfo)))
      reap_children(&kept);
    if (sources[0].revents) go_down(&kept, channel);
    if (sources[1].revents && !obey(&kept, channel)) break;
    if (sources[2].revents && !take_job(&kept, channel, door)) break;
  }
  kill_machine(&kept);
  close(door);
  // Until the last worker has seen its channel close.
  while (wait(NULL) > 0) continue;
  remove_cgroups(number);
  _exit(0);
}
