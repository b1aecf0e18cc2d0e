#include "backlog.h"
#include "jobs.h"
#include "util.h"
#include <errno.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

// More than a terminal holds, so the last words of a program fit, and a flood from what it left behind does not.
#define MOST_LAST_READS 64

enum outcome { CARRIED, EMPTY, ENDED };

static enum outcome carry_out(int channel, int fd) {
  static char chunk[32 << 10];
  ssize_t size = read(fd, chunk, sizeof chunk);
  if (size <= 0) return size < 0 && errno == EAGAIN ? EMPTY : ENDED;
  struct message message = new_message("data");
  add_bytes(&message, chunk, size);
  send_message(channel, &message);
  return CARRIED;
}

static void obey(struct message *request, int fd, struct backlog *input) {
  if (has_verb(request, "data")) {
    struct bytes data = take_bytes(request);
    backlog_add(input, data.data, data.size);
  } else if (has_verb(request, "resize")) {
    struct winsize size = {.ws_row = take_number(request)};
    size.ws_col = take_number(request);
    ioctl(fd, TIOCSWINSZ, &size);
  } else if (has_verb(request, "end")) {
    shutdown(fd, SHUT_WR);
  } else {
    die_of_verb(request);
  }
}

bool pump(int channel, int fd, int stop) {
  struct message request = {0};
  struct backlog input = {0};
  set_nonblocking(fd);
  for (;;) {
    // Input that the machine has not taken holds back the channel, so it never piles up here.
    struct pollfd sources[] = {
        {channel, input.size ? POLLRDHUP : POLLIN, 0}, {fd, POLLIN | (input.size ? POLLOUT : 0), 0}, {stop, POLLIN, 0}};
    poll(sources, COUNT(sources), -1);
    if (sources[0].revents) {
      if (input.size || !receive_message(channel, &request)) return false;
      obey(&request, fd, &input);
    }
    backlog_flush(&input, fd);
    if ((sources[1].revents & ~POLLOUT) && carry_out(channel, fd) == ENDED) return true;
    if (sources[2].revents) break;
  }
  for (int i = 0; i < MOST_LAST_READS && carry_out(channel, fd) == CARRIED; i++) continue;
  return true;
}
