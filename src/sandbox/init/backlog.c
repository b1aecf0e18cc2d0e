#include "backlog.h"
#include "util.h"
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void backlog_add(struct backlog *backlog, const void *data, size_t size) {
  if (size == 0) return;
  size_t waiting = backlog->size - backlog->sent;
  if (backlog->sent) memmove(backlog->data, backlog->data + backlog->sent, waiting);
  *backlog = (struct backlog){resize(backlog->data, waiting + size), waiting + size, 0};
  memcpy(backlog->data + waiting, data, size);
}

void backlog_clear(struct backlog *backlog) {
  free(backlog->data);
  *backlog = (struct backlog){0};
}

size_t backlog_flush(struct backlog *backlog, int fd) {
  size_t waiting = backlog->size - backlog->sent;
  if (waiting == 0) return 0;
  ssize_t written = write(fd, backlog->data + backlog->sent, waiting);
  if (written < 0) written = errno == EAGAIN || errno == EINTR ? 0 : (ssize_t)waiting;
  backlog->sent += written;
  if (backlog->sent == backlog->size) backlog_clear(backlog);
  return written;
}
