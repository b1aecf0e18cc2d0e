#include "spawn.h"
#include "cgroup.h"
#include "kernel.h"
#include "mounts.h"
#include "util.h"
#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

// Above every descriptor that a program is handed.
#define PARKING_FD 100

// When a machine runs out of memory, anything but its PID 1 should go.
#define OOM_SCORE "500"

struct program {
  bool observer;
  const char *cgroup, *directory;
  uid_t uid;
  gid_t gid;
  char **arguments, **environment;
  struct message *files;
};

static struct program take_program(struct message *request) {
  struct program program;
  program.observer = strcmp(take_text(request), "observer") == 0;
  program.cgroup = take_text(request);
  program.uid = take_number(request);
  program.gid = take_number(request);
  program.directory = take_text(request);
  program.arguments = take_texts(request);
  program.environment = take_texts(request);
  program.files = request;
  return program;
}

static int park(int fd) { return must(fcntl(fd, F_DUPFD_CLOEXEC, PARKING_FD), "dup"); }

// No descriptor that leads to the host may be open by the time the machine can see the process.
static void arrange_fds(const struct handoff *handoffs, int count, int *dev) {
  int parked[count], kept[count + 2];
  kept[count] = report_fd = park(report_fd);
  kept[count + 1] = *dev = *dev < 0 ? -1 : park(*dev);
  for (int i = 0; i < count; i++) parked[i] = park(handoffs[i].fd);
  for (int i = 0; i < count; i++) kept[i] = must(dup2(parked[i], handoffs[i].as), "dup2");
  close_all_but(kept, count + 2);
}

static void furnish_observer(int dev, struct message *files) {
  close(enter_root(CLEAN_PATH, dev));
  must(chdir("/tmp"), "enter /tmp");
  while (has_more(files)) {
    int fd = must(open(take_text(files), O_WRONLY | O_CREAT | O_CLOEXEC, 0600), "create an observer's file");
    struct bytes content = take_bytes(files);
    if (!write_all(fd, content.data, content.size)) die("write an observer's file");
    close(fd);
  }
}

static _Noreturn void execute(const struct program *program, int dev) {
  if (program->observer) furnish_observer(dev, program->files);
  // From here on a failure is the machine's doing, and reads like a shell's complaint.
  close(report_fd);
  report_fd = -1;
  setsid();
  ioctl(STDIN_FILENO, TIOCSCTTY, 0);
  if (program->uid || program->gid) become(program->uid, program->gid);
  if (chdir(program->directory) < 0) must(chdir("/"), "/");
  umask(022);
  for (int number = 1; number < NSIG; number++) signal(number, SIG_DFL);
  environ = program->environment;
  execvp(program->arguments[0], program->arguments);
  die("%s", program->arguments[0]);
}

// A process cannot change its own PID namespace, so a go-between joins the machine and the program is born there,
// already confined, as the worker's child.
static _Noreturn void go_between(const struct machine *machine, const struct program *program,
                                 const struct handoff *handoffs, int count) {
  write_text(AT_FDCWD, "/proc/self/oom_score_adj", OOM_SCORE);
  int dev = program->observer ? new_dev(machine->first_id) : -1;
  int own = CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWIPC | CLONE_NEWUTS | CLONE_NEWCGROUP;
  join_machine(machine, CLONE_NEWNET | (program->observer ? 0 : own));
  if (program->observer) must(unshare(own), "create an observer's namespaces");
  arrange_fds(handoffs, count, &dev);
  restrict_syscalls();
  pid_t pid = must(syscall(SYS_clone, CLONE_PARENT | SIGCHLD, 0, 0, 0, 0), "fork");
  if (pid == 0) execute(program, dev);
  send_number(report_fd, "started", pid);
  _exit(0);
}

// Reads until the go-between has exited and the program is about to start.
static struct child hear_reports(int link) {
  struct child child = {.pidfd = -1};
  struct message report = {0};
  bool failed = false;
  while (receive_message(link, &report)) {
    if (has_verb(&report, "started")) {
      child.pid = take_number(&report);
      child.pidfd = must(sys_pidfd_open(child.pid), "pidfd_open");
    } else if (!failed) {
      failed = true;
      int error = take_number(&report);
      send_failure(report_fd, error, take_text(&report));
    }
  }
  free(report.data);
  if (failed) stop_child(&child);
  if (!failed && child.pidfd < 0) send_failure(report_fd, ENOMEM, "killed while starting");
  return child;
}

struct child spawn(const struct machine *machine, struct message *request, const struct handoff *handoffs, int count) {
  struct program program = take_program(request);
  int link[2];
  must(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, link), "socketpair");
  pid_t between = fork_through(open_entrance(machine->number, program.cgroup), 0);
  if (between == 0) {
    report_fd = link[1];
    go_between(machine, &program, handoffs, count);
  }
  if (between < 0) send_failure(link[1], errno, "fork: the machine has no room for another process");
  close(link[1]);
  struct child child = hear_reports(link[0]);
  close(link[0]);
  if (between > 0) waitpid(between, NULL, 0);
  free(program.arguments);
  free(program.environment);
  return child;
}

int reap_child(struct child *child) {
  int status;
  must(waitpid(child->pid, &status, 0), "waitpid");
  close(child->pidfd);
  child->pidfd = -1;
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

void stop_child(struct child *child) {
  if (child->pidfd < 0) return;
  kill(-child->pid, SIGKILL);
  kill(child->pid, SIGKILL);
  reap_child(child);
}

void open_pipe(const struct machine *machine, int *read_end, int *write_end) {
  int ends[2];
  must(pipe2(ends, O_CLOEXEC), "pipe");
  must(fchown(ends[0], machine->first_id, machine->first_id) | fchmod(ends[0], 0666), "give a pipe away");
  *read_end = ends[0];
  *write_end = ends[1];
}
