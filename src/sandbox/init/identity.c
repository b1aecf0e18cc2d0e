#include "machine.h"
#include "util.h"
#include <errno.h>
#include <grp.h>
#include <sched.h>
#include <sys/prctl.h>
#include <unistd.h>

void become(uid_t uid, gid_t gid) {
  must(setgroups(0, NULL), "setgroups");
  must(setresgid(gid, gid, gid), "setresgid");
  must(setresuid(uid, uid, uid), "setresuid");
  // Changing ids resets this to the host's fs.suid_dumpable.
  must(prctl(PR_SET_DUMPABLE, 0), "prctl");
}

void die_machine_down(void) {
  errno = ESRCH;
  die("the machine is down");
}

void join_machine(const struct machine *machine, int namespaces) {
  if (machine->init < 0) die_machine_down();
  must(setns(machine->init, CLONE_NEWUSER | namespaces), "enter the machine");
  become(0, 0);
}
