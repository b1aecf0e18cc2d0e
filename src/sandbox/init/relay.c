#include "relay.h"
#include "backlog.h"
#include "frame.h"
#include "util.h"
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

// Events carry a channel's number, and these two are none.
#define STREAM_EVENT (1ULL << 32)
#define NURSERY_EVENT (2ULL << 32)

struct channel {
  uint32_t id;
  int fd;
  int door; // a machine's keeper takes its jobs' sockets here; -1 for a job
  uint32_t events;
  size_t credit;    // bytes that the server will still accept
  size_t delivered; // bytes from the server that it has not had credit for
  struct backlog inbound;
  struct channel *next;
};

static struct channel *buckets[4096];
static int poller, nursery;
static char outbox[4 * MOST_FRAME_BYTES];
static size_t outbox_size;

static struct channel **slot_of(uint32_t id) {
  struct channel **slot = &buckets[id % COUNT(buckets)];
  while (*slot && (*slot)->id != id) slot = &(*slot)->next;
  return slot;
}

// This may block: the server always reads, and holds a channel back only by withholding credit.
static void flush_outbox(void) {
  write_all(STDOUT_FILENO, outbox, outbox_size);
  outbox_size = 0;
}

// Where the next frame's payload goes.
static char *make_room(void) {
  if (sizeof outbox - outbox_size < sizeof(struct frame) + MOST_FRAME_BYTES) flush_outbox();
  return outbox + outbox_size + sizeof(struct frame);
}

static void post(struct frame frame) {
  memcpy(make_room() - sizeof frame, &frame, sizeof frame);
  outbox_size += sizeof frame + frame.size;
}

static void watch(struct channel *channel) {
  uint32_t events = (channel->credit ? EPOLLIN : 0) | (channel->inbound.size ? EPOLLOUT : 0);
  if (events == channel->events) return;
  // A hang-up is reported whatever the mask, so a channel with nothing to wait for leaves the poller.
  int operation = !events ? EPOLL_CTL_DEL : channel->events ? EPOLL_CTL_MOD : EPOLL_CTL_ADD;
  must(epoll_ctl(poller, operation, channel->fd, &(struct epoll_event){events, {.u64 = channel->id}}), "epoll_ctl");
  channel->events = events;
}

static void drop(struct channel *channel) {
  *slot_of(channel->id) = channel->next;
  close(channel->fd);
  if (channel->door >= 0) close(channel->door);
  backlog_clear(&channel->inbound);
  free(channel);
}

static bool socket_pair(int *ours, int *theirs) {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0) return false;
  set_nonblocking(*ours = ends[0]);
  *theirs = ends[1];
  return true;
}

static bool hand_over(struct channel *channel, uint32_t machine_id) {
  int theirs[2] = {-1, -1};
  struct channel *machine = *slot_of(machine_id);
  bool handed = socket_pair(&channel->fd, &theirs[0]);
  if (machine_id == 0)
    handed = handed && socket_pair(&channel->door, &theirs[1]) && send_fds(nursery, theirs, 2);
  else
    handed = handed && machine && send_fds(machine->door, theirs, 1);
  close(theirs[0]);
  close(theirs[1]);
  return handed;
}

static void open_channel(uint32_t id, uint32_t machine_id) {
  struct channel *channel = resize(NULL, sizeof *channel);
  *channel = (struct channel){.id = id, .fd = -1, .door = -1, .credit = WINDOW_BYTES};
  *slot_of(id) = channel;
  if (hand_over(channel, machine_id)) return watch(channel);
  drop(channel);
  post((struct frame){FRAME_CLOSE, id, 0, 0});
}

static void deliver(struct channel *channel) {
  channel->delivered += backlog_flush(&channel->inbound, channel->fd);
  if (channel->delivered >= WINDOW_BYTES / 2) {
    post((struct frame){FRAME_CREDIT, channel->id, channel->delivered, 0});
    channel->delivered = 0;
  }
  watch(channel);
}

static void collect(struct channel *channel) {
  size_t most = channel->credit < MOST_FRAME_BYTES ? channel->credit : MOST_FRAME_BYTES;
  ssize_t size = read(channel->fd, make_room(), most);
  if (size > 0) {
    post((struct frame){FRAME_DATA, channel->id, 0, size});
    channel->credit -= size;
    watch(channel);
  } else if (size == 0 || errno != EAGAIN) {
    post((struct frame){FRAME_CLOSE, channel->id, 0, 0});
    drop(channel);
  }
}

static void obey(const struct frame *frame, const char *payload) {
  struct channel *channel = *slot_of(frame->channel);
  if (!channel) {
    // Anything but an open crossed with our close of that channel.
    if (frame->type == FRAME_OPEN) open_channel(frame->channel, frame->argument);
  } else if (frame->type == FRAME_DATA) {
    backlog_add(&channel->inbound, payload, frame->size);
    deliver(channel);
  } else if (frame->type == FRAME_CREDIT) {
    channel->credit += frame->argument;
    watch(channel);
  } else if (frame->type == FRAME_CLOSE) {
    drop(channel);
  }
}

static bool read_stream(void) {
  static char inbox[4 * MOST_FRAME_BYTES];
  static size_t size;
  ssize_t got = read(STDIN_FILENO, inbox + size, sizeof inbox - size);
  if (got <= 0) return false;
  size += got;

  size_t used = 0;
  struct frame frame;
  for (long length; (length = parse_frame(inbox + used, size - used, &frame)) != 0; used += length) {
    if (length < 0) {
      errno = EPROTO;
      die("malformed frame");
    }
    obey(&frame, inbox + used + sizeof frame);
  }
  memmove(inbox, inbox + used, size -= used);
  return true;
}

void relay_channels(int nursery_socket) {
  nursery = nursery_socket;
  poller = must(epoll_create1(EPOLL_CLOEXEC), "epoll_create");
  must(epoll_ctl(poller, EPOLL_CTL_ADD, STDIN_FILENO, &(struct epoll_event){EPOLLIN, {.u64 = STREAM_EVENT}}), "epoll");
  must(epoll_ctl(poller, EPOLL_CTL_ADD, nursery, &(struct epoll_event){EPOLLIN, {.u64 = NURSERY_EVENT}}), "epoll");
  for (;;) {
    struct epoll_event events[128];
    int count = epoll_wait(poller, events, COUNT(events), -1);
    for (int i = 0; i < count; i++) {
      uint64_t source = events[i].data.u64;
      if (source == NURSERY_EVENT || (source == STREAM_EVENT && !read_stream())) return;
      struct channel *channel = source == STREAM_EVENT ? NULL : *slot_of(source);
      if (!channel) continue;
      if (channel->inbound.size) deliver(channel);
      if (channel->credit && (events[i].events & ~EPOLLOUT)) collect(channel);
    }
    flush_outbox();
  }
}
