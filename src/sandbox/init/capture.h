// A program's output, capped before it enters the stream: the head, the tail and how much there was.
#pragma once

#include "machine.h"

struct capture {
  int fd, write_end;
  size_t half, total;
  char *head, *tail; // the tail is a ring
};

// The capture keeps its own write end, so its pipe never reads as ended.
struct capture new_capture(const struct machine *machine, size_t most_bytes);

// Takes what the pipe holds now, and no more, however fast it is being refilled.
void capture_drain(struct capture *capture);

// Drains, adds the head, the tail and the total to the message, and starts afresh.
void add_capture(struct message *message, struct capture *capture);
