#include "backlog.h"
#include "capture.h"
#include "jobs.h"
#include "spawn.h"
#include "util.h"
#include <poll.h>
#include <unistd.h>

void run_job(const struct machine *machine, int channel, struct message *request) {
  size_t most_bytes = take_number(request);
  struct capture out = new_capture(machine, most_bytes), err = new_capture(machine, most_bytes);
  struct bytes text = take_bytes(request);
  struct backlog input = {0};
  backlog_add(&input, text.data, text.size);
  int their_input, our_input;
  open_pipe(machine, &their_input, &our_input);
  set_nonblocking(our_input);

  struct handoff handoffs[] = {{their_input, 0}, {out.write_end, 1}, {err.write_end, 2}};
  struct child child = spawn(machine, request, handoffs, COUNT(handoffs));
  if (child.pidfd < 0) return;
  close(their_input);

  for (;;) {
    backlog_flush(&input, our_input);
    if (input.size == 0 && our_input >= 0) {
      close(our_input);
      our_input = -1;
    }
    struct pollfd sources[] = {{channel, POLLIN, 0},
                               {child.pidfd, POLLIN, 0},
                               {out.fd, POLLIN, 0},
                               {err.fd, POLLIN, 0},
                               {our_input, POLLOUT, 0}};
    poll(sources, COUNT(sources), -1);
    if (sources[0].revents) return stop_child(&child);
    if (sources[1].revents) break;
    capture_drain(&out);
    capture_drain(&err);
  }

  // Whatever the program left running may hold the pipes for ever, so the end of output is not waited for.
  struct message reply = new_message("exited");
  add_number(&reply, reap_child(&child));
  add_capture(&reply, &out);
  add_capture(&reply, &err);
  send_message(channel, &reply);
}
