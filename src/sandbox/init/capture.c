#include "capture.h"
#include "spawn.h"
#include "util.h"
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

static size_t least(size_t a, size_t b) { return a < b ? a : b; }

struct capture new_capture(const struct machine *machine, size_t most_bytes) {
  size_t half = (most_bytes + 1) / 2;
  struct capture capture = {.half = half, .head = resize(NULL, half), .tail = resize(NULL, half)};
  open_pipe(machine, &capture.fd, &capture.write_end);
  // The machine can open the pipe too, and empty it between our asking and our reading.
  set_nonblocking(capture.fd);
  return capture;
}

static void keep(struct capture *capture, const char *data, size_t size) {
  while (size > 0) {
    size_t offset = capture->total % capture->half, part = least(size, capture->half - offset);
    memcpy((capture->total < capture->half ? capture->head : capture->tail) + offset, data, part);
    capture->total += part;
    data += part;
    size -= part;
  }
}

void capture_drain(struct capture *capture) {
  static char chunk[64 << 10];
  int waiting = 0;
  ioctl(capture->fd, FIONREAD, &waiting);
  for (ssize_t got; waiting > 0 && (got = read(capture->fd, chunk, least(waiting, sizeof chunk))) > 0; waiting -= got)
    keep(capture, chunk, got);
}

void add_capture(struct message *message, struct capture *capture) {
  capture_drain(capture);
  size_t head_size = least(capture->total, capture->half), tail_size = least(capture->total - head_size, capture->half);
  size_t oldest = tail_size < capture->half ? 0 : capture->total % capture->half;
  char *tail = resize(NULL, tail_size);
  memcpy(tail, capture->tail + oldest, tail_size - oldest);
  memcpy(tail + tail_size - oldest, capture->tail, oldest);
  add_bytes(message, capture->head, head_size);
  add_bytes(message, tail, tail_size);
  add_number(message, capture->total);
  free(tail);
  capture->total = 0;
}
