#include "jobs.h"
#include "util.h"
#include <fcntl.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

void skip_pids_job(const struct machine *machine, int channel, struct message *request) {
  const char *last_pid = take_text(request);
  if (machine->init < 0) die_machine_down();
  // The setting is that of the writer's PID namespace, which only a child can be born into.
  must(setns(machine->init, CLONE_NEWPID), "enter the machine");
  pid_t child = fork();
  if (child < 0) return report_failed_fork(channel, "into a machine");
  if (child == 0) _exit(!write_text(AT_FDCWD, "/proc/sys/kernel/ns_last_pid", last_pid));
  waitpid(child, NULL, 0);
  send_verb(channel, "ok");
}
