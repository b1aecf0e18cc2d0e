#include "jobs.h"
#include "spawn.h"
#include "util.h"
#include <fcntl.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define TTY_GROUP 5

void terminal_job(const struct machine *machine, int channel, struct message *request) {
  struct winsize size = {.ws_row = take_number(request)};
  size.ws_col = take_number(request);
  if (machine->pts < 0) die_machine_down();
  int flags = O_RDWR | O_NOCTTY | O_CLOEXEC;
  int master = must(openat(machine->pts, "ptmx", flags), "open a terminal");
  must(unlockpt(master) | ioctl(master, TIOCSWINSZ, &size), "prepare a terminal");
  // Held open to the end: a terminal whose last user has gone may drop output that is still on its way.
  int slave = must(ioctl(master, TIOCGPTPEER, flags), "open a terminal");
  must(fchown(slave, machine->first_id, machine->first_id + TTY_GROUP), "give a terminal away");

  struct handoff handoffs[] = {{slave, 0}, {slave, 1}, {slave, 2}};
  struct child child = spawn(machine, request, handoffs, COUNT(handoffs));
  if (child.pidfd < 0) return;
  send_verb(channel, "started");
  if (pump(channel, master, child.pidfd) && wait_readable(child.pidfd, 1000))
    send_number(channel, "exited", reap_child(&child));
  stop_child(&child);
}
