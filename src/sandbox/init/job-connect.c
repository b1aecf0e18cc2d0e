#include "jobs.h"
#include "util.h"
#include <arpa/inet.h>
#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/un.h>

union address {
  struct sockaddr any;
  struct sockaddr_in inet;
  struct sockaddr_un local;
};

static socklen_t take_address(struct message *request, union address *address) {
  if (strcmp(take_text(request), "unix") == 0) {
    address->local.sun_family = AF_UNIX;
    snprintf(address->local.sun_path, sizeof address->local.sun_path, "%s", take_text(request));
    return sizeof address->local;
  }
  address->inet.sin_family = AF_INET;
  errno = EINVAL;
  if (inet_pton(AF_INET, take_text(request), &address->inet.sin_addr) != 1) die("parse an IPv4 address");
  address->inet.sin_port = htons(take_number(request));
  return sizeof address->inet;
}

// Returns 0 or an errno. A firewall can make this last for ever, so the channel is watched too.
static int connect_or_give_up(int peer, const union address *address, socklen_t size, int channel) {
  if (connect(peer, &address->any, size) == 0) return 0;
  if (errno != EINPROGRESS) return errno;
  struct pollfd sources[] = {{peer, POLLOUT, 0}, {channel, POLLRDHUP, 0}};
  poll(sources, COUNT(sources), -1);
  int error = ECANCELED;
  if (sources[0].revents) getsockopt(peer, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error});
  return error;
}

void connect_job(const struct machine *machine, int channel, struct message *request) {
  uid_t uid = take_number(request);
  gid_t gid = take_number(request);
  union address address = {0};
  socklen_t size = take_address(request, &address);
  join_machine(machine, CLONE_NEWNET | CLONE_NEWNS);
  become(uid, gid);

  int peer = must(socket(address.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK, 0), "socket");
  int error = connect_or_give_up(peer, &address, size, channel);
  if (error) return send_number(channel, "error", error);
  send_verb(channel, "started");
  if (pump(channel, peer, -1)) send_number(channel, "exited", 0);
}
