// Bytes waiting for a non-blocking descriptor to take them.
#pragma once

#include <stddef.h>

struct backlog {
  char *data;
  size_t size, sent;
};

void backlog_add(struct backlog *backlog, const void *data, size_t size);
void backlog_clear(struct backlog *backlog);

// Writes what fits, and drops everything if the reader is gone. Returns how many bytes left the backlog.
size_t backlog_flush(struct backlog *backlog, int fd);
